package io.dimjoin.jobs.enrich;

import static java.util.Objects.requireNonNull;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.DimjoinException.Kind;
import io.dimjoin.jobs.Figures;
import io.dimjoin.jobs.analysis.BoundJob.BoundJoin;
import io.dimjoin.jobs.enrich.ReportBuilder.JoinTotals;
import io.dimjoin.jobs.enrich.UnitChecks.CheckedUnit;
import io.dimjoin.jobs.facts.FactUnit;
import io.dimjoin.jobs.output.OutputTable;
import io.dimjoin.jobs.output.OutputTable.StagedUnit;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * Processes a run's batches: claim, join, write, check and commit. It joins and writes a batch's
 * units in groups that share Spark jobs and HBase reads. As soon as a day is written, it checks and
 * commits it.
 */
final class BatchRunner implements AutoCloseable {
  private final JobSession session;
  private final RunPlan plan;
  private final OutputTable output;
  private final UnitRecorder records;
  private final UnitChecks checks;
  private final ReportBuilder report;
  private final String attempt;
  private final OutputTable.Transaction transaction;
  private final List<DimjoinException> refusals = new ArrayList<>();

  /**
   * In a run that changes a column's type, units wait here until all have passed. A refused unit
   * would keep the old type, and the output could not be read as one table.
   */
  private final List<CheckedUnit> heldBack = new ArrayList<>();

  /** The most units in a group. It is lowered to find the unit on whose rows a group has failed. */
  private int mostUnits = Integer.MAX_VALUE;

  /** The dimension rows of the previous group. Their keys are not read again. */
  private @Nullable DimensionLoads previous;

  /** Opens the output for writing. */
  BatchRunner(
      JobSession session,
      RunPlan plan,
      UnitChecks checks,
      UnitRecorder records,
      ReportBuilder report,
      String attempt) {
    this.session = session;
    this.plan = plan;
    this.output = plan.output();
    this.records = records;
    this.checks = checks;
    this.report = report;
    this.attempt = attempt;
    this.transaction =
        output.begin(
            report.runId(), plan.request().command(session.job()), attempt, plan.outputSchema());
  }

  void run(ProgressLog progress) {
    progress.expect(plan.bytes());
    if (plan.changesTypes()) {
      claim(plan.directories());
    }
    while (plan.hasNextBatch()) {
      runBatch(report.steps().time("plan", plan::nextBatch), progress);
    }
    failIfAnyRefused();
    report.steps().run("publish", () -> commit(heldBack));
    transaction.finish();
  }

  private void claim(List<String> directories) {
    report.steps().run("publish", () -> transaction.claim(directories));
  }

  private void runBatch(RunPlan.Batch batch, ProgressLog progress) {
    if (!plan.changesTypes()) {
      claim(batch.units().stream().map(unit -> unit.unit().directory()).toList());
    }
    List<PlannedUnit> left =
        new ArrayList<>(
            report
                .steps()
                .time(
                    "plan",
                    () ->
                        plan.refresh(
                            batch.units(), unit -> records.isFromOtherFiles(plan.source(), unit))));
    SortedMap<LocalDate, List<JoinedUnit>> waiting = new TreeMap<>();
    while (!left.isEmpty()) {
      progress.at(left.get(0).unit().day(), left.get(left.size() - 1).unit().day());
      for (JoinedUnit unit : writeOrRefuseSome(left, batch.dimensions())) {
        progress.advance(unit.planned().bytes());
        waiting.computeIfAbsent(unit.unit().day(), day -> new ArrayList<>()).add(unit);
      }
      // One refused unit stops its whole day, so a day is checked only when all of it is written.
      Map<LocalDate, List<JoinedUnit>> complete =
          left.isEmpty() ? waiting : waiting.headMap(left.get(0).unit().day());
      for (List<JoinedUnit> day : complete.values()) {
        List<CheckedUnit> passed = report.steps().time("check", () -> check(day));
        stopUnlessKeepGoing();
        if (plan.changesTypes()) {
          heldBack.addAll(passed);
        } else {
          report.steps().run("publish", () -> commit(passed));
        }
      }
      complete.clear();
    }
  }

  /** Removes one or more units from the list, and returns those of them that were written. */
  private List<JoinedUnit> writeOrRefuseSome(
      List<PlannedUnit> left, Map<String, Dimension> dimensions) {
    TypedJob job;
    try {
      job = plan.typedJobs().of(left.get(0));
    } catch (DimjoinException e) {
      refuse(left.remove(0).unit(), e, null, List.of());
      stopUnlessKeepGoing();
      return List.of();
    }
    List<PlannedUnit> alike =
        left.stream()
            .filter(unit -> plan.typedJobs().isTypedAs(unit, job))
            .limit(mostUnits)
            .toList();
    try {
      List<JoinedUnit> written = writeGroup(job, alike, dimensions);
      Set<String> done =
          written.stream().map(unit -> unit.unit().directory()).collect(Collectors.toSet());
      left.removeIf(unit -> done.contains(unit.unit().directory()));
      return written;
    } catch (Exception e) {
      // A file that changes while a task reads it can cause any exception, so check that first.
      if (!left.removeIf(unit -> refuseIfChanged(unit.unit()))) {
        DimjoinException failure = JobFailures.explain(e);
        if (failure.kind() != Kind.DATA_REFUSED
            || !plan.request().has(RunRequest.Option.KEEP_GOING)) {
          throw e;
        }
        mostUnits = alike.size() > 1 ? alike.size() / 2 : Integer.MAX_VALUE;
        if (alike.size() == 1) {
          FactUnit unit = left.remove(0).unit();
          refuse(
              unit,
              JobFailures.combine(failure.kind(), unit.directory() + ": ", List.of(failure)),
              null,
              List.of());
        }
      }
      stopUnlessKeepGoing();
      return List.of();
    }
  }

  /** Joins and writes units that share one load of each dimension. */
  private List<JoinedUnit> writeGroup(
      TypedJob job, List<PlannedUnit> group, Map<String, Dimension> dimensions) {
    List<FactFile> files = PlannedUnit.filesOf(group);
    if (files.isEmpty()) {
      return JoinedUnit.written(group, job, Map.of());
    }
    Path staging = transaction.stagingDirectory();
    TaskMemory memory = TaskMemory.of(session.spark());
    // The numbered facts have no row that the job's where drops.
    DimensionLoads loads =
        new DimensionLoads(job.withoutWhere(), dimensions, session.loader(), report.steps());
    try (NumberedFacts facts =
        report.steps().time("collect keys", () -> new NumberedFacts(job, files, memory))) {
      loads.load(facts, previous, staging);
      releasePrevious();
      previous = loads;
      loads.byJoin().forEach((join, rows) -> totals(join).addLoad(rows));
      JoinWriter writer =
          new JoinWriter(
              job, plan.outputSchema(), output.needsHiveTypes(), plan.byId(files), memory);
      return JoinedUnit.written(
          group,
          job,
          report.steps().time("join and write", () -> writer.write(files, facts, loads, staging)));
    } finally {
      if (previous != loads) {
        loads.close();
      }
    }
  }

  /** Counts one day's units for the report, and returns those that may be published. */
  private List<CheckedUnit> check(List<JoinedUnit> day) {
    day.sort(Comparator.comparing(unit -> unit.unit().directory()));
    day.forEach(this::count);
    List<CheckedUnit> passed = new ArrayList<>();
    for (CheckedUnit checked : checks.check(day)) {
      FactUnit unit = checked.unit().unit();
      if (refuseIfChanged(unit)) {
        continue;
      }
      if (checked.refusal() == null) {
        passed.add(checked);
      } else {
        refuse(unit, checked.refusal(), checked.unit().counters().figures(), checked.losses());
      }
    }
    return passed;
  }

  private void count(JoinedUnit unit) {
    report.addRowsRead(unit.planned().rows());
    List<BoundJoin> joins = unit.counters().joins();
    Figures figures = unit.counters().figures();

    for (int position = 0; position < joins.size(); position++) {
      BoundJoin join = joins.get(position);
      JoinTotals totals = totals(position);
      totals.addRows(
          figures.join(join.spec().name()),
          unit.counters().of(any -> true).get(position).badCells());
      if (figures.rowsWritten() > 0) {
        join.results()
            .forEach(
                result ->
                    totals.addColumn(
                        result.name(),
                        figures.rowsWithValue().getOrDefault(result.name(), 0L) > 0));
      }
    }
  }

  private JoinTotals totals(int join) {
    return report.totalsOf(session.job().joins().get(join).name());
  }

  private void commit(List<CheckedUnit> passed) {
    Map<String, CheckedUnit> byDirectory = new HashMap<>();
    List<StagedUnit> staged = new ArrayList<>();
    for (CheckedUnit checked : passed) {
      byDirectory.put(checked.unit().unit().directory(), checked);
      staged.add(
          records.stage(
              checked,
              plan.outputSchema(),
              transaction.stagingDirectory(),
              report.runId(),
              attempt,
              plan.request().has(RunRequest.Option.ACCEPT_LOSS)));
    }
    transaction.commit(
        staged,
        published -> {
          CheckedUnit checked = requireNonNull(byDirectory.get(published.directory()));
          JoinedUnit unit = checked.unit();
          checks.published(unit);
          report.published(
              published.directory(),
              unit.unit().day(),
              unit.writers(),
              unit.counters().figures(),
              checked.losses());
        });
  }

  private boolean refuseIfChanged(FactUnit unit) {
    try {
      plan.source().verify(unit);
      return false;
    } catch (DimjoinException e) {
      refuse(unit, e, null, List.of());
      return true;
    }
  }

  private void refuse(
      FactUnit unit, DimjoinException reason, @Nullable Figures figures, List<String> losses) {
    refusals.add(reason);
    report.refused(unit.directory(), unit.day(), reason, figures, losses);
  }

  private void stopUnlessKeepGoing() {
    if (!plan.request().has(RunRequest.Option.KEEP_GOING)) {
      failIfAnyRefused();
    }
  }

  private void failIfAnyRefused() {
    failIfAny(refusals);
  }

  static void failIfAny(List<DimjoinException> refusals) {
    if (!refusals.isEmpty()) {
      // A retry helps only if nothing was refused for its data.
      boolean retry = refusals.stream().allMatch(refusal -> refusal.kind() == Kind.UNAVAILABLE);
      throw JobFailures.combine(retry ? Kind.UNAVAILABLE : Kind.DATA_REFUSED, "", refusals);
    }
  }

  private void releasePrevious() {
    if (previous != null) {
      previous.close();
      previous = null;
    }
  }

  @Override
  public void close() {
    try (transaction) {
      releasePrevious();
    }
  }
}
