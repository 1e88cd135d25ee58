package io.dimjoin.jobs.cli;

import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "run",
    description = "Enriches one day and publishes it.",
    footer = {
      "  dimjoin run conf/app_hour.conf --day yesterday",
      "  dimjoin run conf/app_hour.conf --day 20180303 --partition app_id=6069 --dry-run"
    })
final class RunCommand extends EnrichCommand {
  @Option(names = "--day", required = true, paramLabel = "DAY", description = Day.FORMS + ".")
  String day = "";

  @Override
  Day from() {
    return Day.parse("--day", day);
  }

  /** The same instance, so that "yesterday" is one day even at midnight. */
  @Override
  Day to(Day from) {
    return from;
  }
}
