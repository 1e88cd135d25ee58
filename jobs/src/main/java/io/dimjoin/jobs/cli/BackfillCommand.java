package io.dimjoin.jobs.cli;

import io.dimjoin.jobs.JobAction;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "backfill",
    description = "Enriches a range of days in one Spark application.",
    footer = {
      "  dimjoin backfill conf/app_hour.conf --from yesterday-3 --to yesterday --only-changed",
      "  dimjoin backfill conf/app_hour.conf --from 20180301 --to 20180331 --resume --skip-missing"
    })
final class BackfillCommand extends EnrichCommand {
  @Mixin RangeOptions range = new RangeOptions();

  @Option(
      names = "--resume",
      description = "Skips what the last unfinished run of the same command published.")
  boolean resume;

  @Option(
      names = "--skip-missing",
      description = "Leaves out days and named partitions whose source is missing or incomplete.")
  boolean skipMissing;

  @Override
  JobAction withDays(JobAction action) {
    JobAction days = action.from(range.from).to(range.to);
    days = resume ? days.resume() : days;
    return skipMissing ? days.skipMissing() : days;
  }
}
