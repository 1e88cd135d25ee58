package io.dimjoin.jobs.cli;

import io.dimjoin.jobs.run.Request;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "backfill",
    description = "Enriches a range of days in one Spark application.",
    footer = {
      "  dimjoin backfill conf/app_hour.conf --from 20180301 --to 20180331",
      "  dimjoin backfill conf/app_hour.conf --from 20180301 --to 20180331 --resume --skip-missing"
    })
final class BackfillCommand extends EnrichCommand {
  @Mixin RangeOptions range = new RangeOptions();

  @Option(
      names = "--resume",
      description = "Skips what the last unfinished run of the same command published.")
  void resume(boolean on) {
    set(Request.Option.RESUME, on);
  }

  @Option(
      names = "--skip-missing",
      description = "Leaves out days and named partitions whose source is missing or incomplete.")
  void skipMissing(boolean on) {
    set(Request.Option.SKIP_MISSING, on);
  }

  @Override
  Day from() {
    return range.from();
  }

  @Override
  Day to(Day from) {
    return range.to();
  }
}
