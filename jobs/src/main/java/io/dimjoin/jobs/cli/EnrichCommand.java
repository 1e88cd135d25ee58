package io.dimjoin.jobs.cli;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.report.Ledger;
import io.dimjoin.jobs.report.Report;
import io.dimjoin.jobs.report.Summary;
import io.dimjoin.jobs.run.Failures;
import io.dimjoin.jobs.run.Request;
import io.dimjoin.jobs.run.Runner;
import io.dimjoin.jobs.source.PartitionFilter;
import java.io.IOException;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What {@code run} and {@code backfill} share, which is all but how they name their days. */
abstract class EnrichCommand extends JobCommand {
  @Mixin PartitionOption partitions = new PartitionOption();

  @Option(
      names = "--report",
      paramLabel = "FILE",
      description = "Also writes the JSON report here, however the run ends.")
  @Nullable String reportFile;

  private final Set<Request.Option> options = EnumSet.noneOf(Request.Option.class);
  private @Nullable Runner runner;

  /** Null unless the file may be written. */
  private @Nullable ReportFile reportTarget;

  @Option(
      names = "--dry-run",
      description = "Writes nothing: lists the units, and estimates keys, reads and bytes.")
  void dryRun(boolean on) {
    set(Request.Option.DRY_RUN, on);
  }

  @Option(
      names = "--only-changed",
      description = "Skips units whose source files and job definition are as they were.")
  void onlyChanged(boolean on) {
    set(Request.Option.ONLY_CHANGED, on);
  }

  @Option(
      names = "--keep-going",
      description = "Publishes the other units when one is refused, and still fails.")
  void keepGoing(boolean on) {
    set(Request.Option.KEEP_GOING, on);
  }

  @Option(
      names = "--accept-loss",
      description =
          "Publishes units that are worse than the published ones, and says what was lost.")
  void acceptLoss(boolean on) {
    set(Request.Option.ACCEPT_LOSS, on);
  }

  @Option(
      names = "--take-over",
      description = "Replaces files that dimjoin did not publish from this fact table.")
  void takeOver(boolean on) {
    set(Request.Option.TAKE_OVER, on);
  }

  final void set(Request.Option option, boolean on) {
    if (on) {
      options.add(option);
    }
  }

  abstract Day from();

  abstract Day to(Day from);

  @Override
  public final void run() {
    Ledger ledger = new Ledger(file, options.contains(Request.Option.DRY_RUN));
    Throwable failure = null;
    try {
      enrich(ledger);
    } catch (Exception | VirtualMachineError | LinkageError e) {
      failure = Failures.explain(e);
    }
    Report report = ledger.close(failure);
    if (failure == null || report.rowsRead() > 0) {
      Summary.of(report).forEach(this::print);
    }
    save(report);
    if (failure != null) {
      ExceptionUtils.rethrow(failure);
    }
  }

  private void enrich(Ledger ledger) {
    Optional<ReportFile> report = Optional.ofNullable(reportFile).map(ReportFile::new);
    report.ifPresent(ReportFile::clearIfLocal);
    reportTarget = report.orElse(null);
    Day from = from();
    Day to = to(from);
    PartitionFilter filter = partitions.filter();
    Job job = readJob();
    ledger.mask(job.secrets());
    onSpark(
        job,
        workspace -> {
          reportTarget = null;
          report.ifPresent(file -> file.checkApartFrom(job, workspace.hadoop()));
          reportTarget = report.orElse(null);
          report.ifPresent(file -> file.clearIfRemote(workspace.hadoop()));
          ledger.steps().endStart();
          Request request =
              new Request(from.in(workspace.zone()), to.in(workspace.zone()), filter, options);
          runner = new Runner(workspace, request, ledger);
          runner.run(this::warn);
        });
  }

  /** The run is over, so a failure to store the report does not change the exit code. */
  private void save(Report report) {
    try {
      if (runner != null) {
        runner.save(report);
      }
    } catch (DimjoinException e) {
      warn("The report could not be left with the output. " + e.getMessage());
    }
    if (reportTarget != null) {
      try {
        reportTarget.write(report);
      } catch (IOException | IllegalArgumentException | DimjoinException e) {
        warn("The report could not be written to " + reportFile + ": " + e.getMessage());
      }
    }
  }
}
