package io.dimjoin.jobs.cli;

import io.dimjoin.jobs.JobAction;
import io.dimjoin.jobs.enrich.RunRequest.DayArgument;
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
  @Option(
      names = "--day",
      required = true,
      paramLabel = "DAY",
      description = DayArgument.FORMS + ".")
  String day = "";

  @Override
  JobAction withDays(JobAction action) {
    return action.day(day);
  }
}
