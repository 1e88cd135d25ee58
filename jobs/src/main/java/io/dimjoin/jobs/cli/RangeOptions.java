package io.dimjoin.jobs.cli;

import picocli.CommandLine.Option;

/** The {@code --from} and {@code --to} options. */
final class RangeOptions {
  @Option(names = "--from", required = true, paramLabel = "DAY", description = Day.FORMS + ".")
  String from = "";

  @Option(
      names = "--to",
      required = true,
      paramLabel = "DAY",
      description = "The last day, included.")
  String to = "";

  Day from() {
    return Day.parse("--from", from);
  }

  Day to() {
    return Day.parse("--to", to);
  }
}
