package io.dimjoin.jobs.enrich;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.facts.PartitionFilter;
import io.dimjoin.jobs.metastore.PartitionName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** A join's {@code min-match-rate}, which may differ from partition to partition. */
final class MatchRates {
  private record Entry(PartitionFilter partitions, double rate) {}

  private final List<Entry> entries = new ArrayList<>();
  private final List<String> columns;

  MatchRates(JoinSpec join, List<String> partitionColumns) {
    this.columns = partitionColumns;
    join.minMatchRates().forEach((name, rate) -> entries.add(new Entry(parse(join, name), rate)));
    entries.sort(
        Comparator.comparingInt((Entry entry) -> -entry.partitions().values().size())
            .thenComparingDouble(Entry::rate));
  }

  private PartitionFilter parse(JoinSpec join, String name) {
    if (name.equals(JoinSpec.ANY_PARTITION)) {
      return PartitionFilter.ALL;
    }
    PartitionFilter filter = PartitionFilter.parse(List.of(name.split("/")));
    for (String column : filter.values().keySet()) {
      if (columns.stream().noneMatch(column::equalsIgnoreCase)) {
        throw DimjoinException.invalid(
            "%s: min-match-rate of join '%s' names '%s', but the facts are partitioned by %s."
                .formatted(join.key().origin(), join.name(), column, String.join(", ", columns)));
      }
    }
    return filter;
  }

  /** The rate of the entry that names the most columns; of two such entries, the lower rate. */
  Optional<Double> of(String partition) {
    return entries.stream()
        .filter(entry -> includes(entry.partitions(), partition))
        .map(Entry::rate)
        .findFirst();
  }

  private boolean includes(PartitionFilter filter, String partition) {
    List<String> values = PartitionName.values(columns, partition).orElseThrow();
    return IntStream.range(0, values.size())
        .allMatch(
            level -> {
              Set<String> named = filter.values().get(columns.get(level).toLowerCase(Locale.ROOT));
              return named == null || named.contains(values.get(level));
            });
  }
}
