package io.dimjoin.jobs.cli;

import io.dimjoin.jobs.facts.PartitionFilter;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** The {@code --partition} option. */
final class PartitionOption {
  @Option(
      names = "--partition",
      paramLabel = "COLUMN=VALUES",
      description = "Only these partitions, such as app_id=6069,7001.")
  List<String> values = new ArrayList<>();

  PartitionFilter filter() {
    return PartitionFilter.parse(values);
  }
}
