package io.dimjoin.jobs.cli;

import io.dimjoin.jobs.Dimjoin;
import io.dimjoin.jobs.JobAction;
import io.dimjoin.jobs.JobFailedException;
import io.dimjoin.jobs.enrich.ReportSummary;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What {@code run} and {@code backfill} share: their options become a {@link JobAction}. */
abstract class EnrichCommand extends JobCommand {
  @Mixin PartitionOption partitions = new PartitionOption();

  @Option(
      names = "--report",
      paramLabel = "FILE",
      description = "Also writes the JSON report here, however the run ends.")
  @Nullable String reportFile;

  @Option(
      names = "--dry-run",
      description = "Writes nothing: lists the units, and estimates keys, reads and bytes.")
  boolean dryRun;

  @Option(
      names = "--only-changed",
      description = "Skips units whose source files and job definition are as they were.")
  boolean onlyChanged;

  @Option(
      names = "--keep-going",
      description = "Publishes the other units when one is refused, and still fails.")
  boolean keepGoing;

  @Option(
      names = "--accept-loss",
      description =
          "Publishes units that are worse than the published ones, and says what was lost.")
  boolean acceptLoss;

  @Option(
      names = "--take-over",
      description = "Replaces files that dimjoin did not publish from this fact table.")
  boolean takeOver;

  @Option(
      names = "--add-columns",
      description =
          "Gives published days the job's results that they lack, and changes no other value.")
  boolean addColumns;

  /** Adds the days, and the options that only this command has. */
  abstract JobAction withDays(JobAction action);

  @Override
  public final void run() {
    StandaloneLogin.ifAsked();
    try {
      ReportSummary.of(action().run()).forEach(this::print);
    } catch (JobFailedException e) {
      if (e.report().rowsRead() > 0) {
        ReportSummary.of(e.report()).forEach(this::print);
      }
      throw e;
    }
  }

  private JobAction action() {
    JobAction action = withDays(Dimjoin.onDefaultSession().job(file)).onProgress(this::warn);
    for (String setting : sets) {
      action = action.set(setting);
    }
    for (String filter : partitions.values) {
      action = action.partition(filter);
    }
    action = reportFile != null ? action.report(reportFile) : action;
    action = dryRun ? action.dryRun() : action;
    action = onlyChanged ? action.onlyChanged() : action;
    action = keepGoing ? action.keepGoing() : action;
    action = acceptLoss ? action.acceptLoss() : action;
    action = addColumns ? action.addColumns() : action;
    return takeOver ? action.takeOver() : action;
  }
}
