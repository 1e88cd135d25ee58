package io.dimjoin.jobs.run;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.DimensionSpec;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.enrich.Enricher;
import io.dimjoin.jobs.publish.Output;
import io.dimjoin.jobs.report.Ledger;
import io.dimjoin.jobs.report.Report;
import io.dimjoin.jobs.run.Batches.Batch;
import io.dimjoin.jobs.run.Request.Option;
import io.dimjoin.jobs.source.Parallel;
import io.dimjoin.jobs.source.Unit;
import java.time.LocalDate;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** One {@code run} or {@code backfill}: plans it, then has each batch done. */
public final class Runner {
  private final Workspace workspace;
  private final Job job;
  private final Request request;
  private final Ledger ledger;
  private final String command;
  private @Nullable Output ours;

  public Runner(Workspace workspace, Request request, Ledger ledger) {
    this.workspace = workspace;
    this.job = workspace.job();
    this.request = request;
    this.ledger = ledger;
    this.command =
        DigestUtils.sha256Hex(
            List.of(job.fingerprint(), request.from(), request.to(), request.partitions())
                .toString());
  }

  /** Runs to the end or throws. Progress is reported from another thread. */
  public void run(Consumer<String> progressLines) {
    try (Progress progress = new Progress(workspace.spark(), ledger.steps(), progressLines)) {
      Destination destination = ledger.steps().time("plan", this::destination);
      String attempt = attempt(destination);
      Plan plan =
          new Plan(workspace, destination.source(), ledger, u -> isDone(destination, u, attempt));
      ledger.steps().run("plan", () -> plan.survey(request, u -> checkApart(destination, u)));
      ledger.steps().run("plan", () -> plan.noteOrphans(destination.output()));
      if (!plan.days().isEmpty()) {
        execute(plan, destination, attempt, progress);
      } else if (!request.has(Option.DRY_RUN)) {
        // A killed run may still have left something to repair.
        try (Publisher publisher =
            new Publisher(destination, ledger.runId(), command, attempt, new StructType())) {
          publisher.claim(List.of());
          publisher.finish();
        }
      }
    }
  }

  private Destination destination() {
    Destination destination =
        new Destination(workspace, workspace.source(request.partitions()), request);
    ledger.describe(job.file(), request.from(), request.to(), destination.toString());
    destination.check(request.has(Option.TAKE_OVER));
    ours = request.has(Option.DRY_RUN) ? null : destination.output();
    return destination;
  }

  private String attempt(Destination destination) {
    if (!request.has(Option.RESUME)) {
      return ledger.runId();
    }
    Optional<String> unfinished = destination.output().unfinishedRun(command);
    ledger.note(
        unfinished
            .map(run -> "Resumed run " + run + ".")
            .orElse("This command has no unfinished run, so --resume skipped nothing."));
    return unfinished.orElse(ledger.runId());
  }

  private void checkApart(Destination destination, List<Unit> units) {
    try {
      destination.checkApartFrom(units);
    } catch (DimjoinException e) {
      // Not even a report is written among the facts.
      ours = null;
      throw e;
    }
    // Files of others stop the run at its start. They are looked for again before each swap.
    List<Unit> filled = units.stream().filter(unit -> !unit.partitions().isEmpty()).toList();
    Parallel.map(filled, destination::replacedBy);
    destination.checkRegistered(filled);
  }

  private boolean isDone(Destination destination, Unit unit, String attempt) {
    boolean onlyChanged = request.has(Option.ONLY_CHANGED);
    return (onlyChanged || request.has(Option.RESUME))
        && destination
            .current(unit)
            .filter(r -> onlyChanged || r.attempt().equals(attempt))
            .isPresent();
  }

  private void execute(Plan plan, Destination destination, String attempt, Progress progress) {
    LocalDate first = plan.days().get(0);
    TypedJobs jobs = ledger.steps().time("plan", () -> new TypedJobs(workspace, plan));
    StructType schema = destination.schemaWith(jobs.output(), plan);
    UnitChecks checks = new UnitChecks(workspace, destination, schema);
    ledger.steps().run("read HBase", () -> workspace.reach(first));
    notePresentValues();
    if (request.has(Option.DRY_RUN)) {
      ledger.steps().run("estimate", () -> DryRun.estimate(workspace, plan, jobs.widest(), ledger));
      return;
    }
    progress.expect(plan.bytes());
    boolean forHive = destination.table().isPresent();
    Batches batches = new Batches(workspace, plan);
    try (Publisher publisher =
            new Publisher(destination, ledger.runId(), command, attempt, schema);
        Grouper grouper =
            new Grouper(job -> new Enricher(job, schema, forHive), workspace.loader(), ledger)) {
      Execution execution =
          new Execution(
              jobs,
              grouper,
              checks,
              publisher,
              destination.source(),
              request.has(Option.KEEP_GOING),
              ledger);
      while (batches.hasNext()) {
        Batch batch = ledger.steps().time("plan", batches::next);
        ledger.steps().run("publish", () -> publisher.claim(batch.units()));
        List<PlannedUnit> units =
            ledger
                .steps()
                .time("plan", () -> plan.refresh(batch.units(), destination::hasOtherwise));
        execution.run(new Batch(units, batch.dimensions()), progress);
      }
      execution.failIfAnyRefused();
      publisher.finish();
    }
  }

  private void notePresentValues() {
    if (request.from().equals(request.to())) {
      return;
    }
    for (JoinSpec join : job.joins()) {
      DimensionSpec dimension = Objects.requireNonNull(job.dimensions().get(join.dimension()));
      if (dimension.isSameEveryDay() && dimension.snapshot() == null) {
        ledger.note(
            "Dimension '%s' has no as-of or dated table, so old days get today's values."
                .formatted(join.dimension()));
      }
    }
  }

  /** Leaves the report with the output, unless that is not ours to write to. */
  public void save(Report report) {
    if (ours != null) {
      ours.saveReport(report.runId(), report.toJson());
    }
  }
}
