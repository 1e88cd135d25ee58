package io.dimjoin.jobs.cli;

import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "run", description = "Enriches one day and publishes it.")
final class RunCommand extends EnrichCommand {
  @Option(names = "--day", required = true, paramLabel = "DAY", description = Day.FORMS + ".")
  String day = "";

  @Override
  Day from() {
    return Day.parse("--day", day);
  }

  @Override
  Day to() {
    return from();
  }
}
