package io.dimjoin.jobs.cli;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.enrich.JobInspector;
import io.dimjoin.jobs.enrich.JoinMisses;
import io.dimjoin.jobs.enrich.RunRequest.DayArgument;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "misses",
    description = "Shows each join's match rates, and the missed keys that cost the most rows.",
    footer = {
      "  dimjoin misses conf/app_hour.conf --day yesterday",
      "  dimjoin misses conf/app_hour.conf --day 20180303 --partition app_id=6069 --format json"
    })
final class MissesCommand extends JobCommand {
  private static final int MOST_KEYS = 100_000;

  @Mixin PartitionOption partitions = new PartitionOption();

  @Option(
      names = "--day",
      required = true,
      paramLabel = "DAY",
      description = DayArgument.FORMS + ".")
  String day = "";

  @Option(
      names = "--keys",
      paramLabel = "N",
      description = "How many missed keys to show for each join. Default: 10.")
  int keys = 10;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "table (the default), or json for one line a join.")
  QueryOutput format = QueryOutput.TABLE;

  @Override
  public void run() {
    if (keys < 0 || keys > MOST_KEYS) {
      throw DimjoinException.invalid("--keys is %d. Give 0 to %d.".formatted(keys, MOST_KEYS));
    }
    DayArgument wanted = DayArgument.parse("--day", day);
    new JobInspector(readJob(), this::print)
        .misses(
            wanted,
            partitions.filter(),
            keys,
            format == QueryOutput.JSON ? JoinMisses::toJson : JoinMisses::toTable);
  }
}
