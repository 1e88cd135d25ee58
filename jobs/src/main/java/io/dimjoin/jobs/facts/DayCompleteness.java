package io.dimjoin.jobs.facts;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.facts.FactUnit.FactPartition;
import io.dimjoin.jobs.metastore.PartitionName;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Checks that a day has the hours and the partition values that the run requires. */
final class DayCompleteness {
  private final PartitionLevels partitioning;
  private final int requiredHours;
  private final int hourLevel;

  DayCompleteness(PartitionLevels partitioning, int requiredHours) {
    this.partitioning = partitioning;
    this.requiredHours = requiredHours;
    if (partitioning.day().holdsTime()) {
      this.hourLevel = partitioning.dayLevel();
    } else {
      int named = partitioning.level("hour");
      this.hourLevel = named >= 0 ? named : partitioning.dayLevel() + 1;
    }
    if (requiredHours > 0 && hourLevel == partitioning.columns().size()) {
      throw DimjoinException.invalid(
          "fact.require.hours needs a partition column for the hour, but the facts have only %s."
              .formatted(String.join(", ", partitioning.columns())));
    }
  }

  /** The values that {@code --partition} names and no file has, such as {@code app_id=7001}. */
  List<String> absentValues(List<FactUnit> units) {
    List<String> absent = new ArrayList<>();
    for (int level = 0; level < partitioning.unitDepth(); level++) {
      Set<String> present = new HashSet<>();
      for (FactUnit unit : units) {
        for (FactPartition partition : unit.partitions()) {
          present.add(text(partition, level));
        }
      }
      for (String value : partitioning.named(level)) {
        if (!present.contains(value)) {
          absent.add(partitioning.describe(level, value));
        }
      }
    }
    return absent;
  }

  /** A run that names its hours needs only those. */
  List<String> missingHours(List<FactUnit> units) {
    if (requiredHours == 0 || !partitioning.named(hourLevel).isEmpty()) {
      return List.of();
    }
    Map<String, Set<String>> hours = new TreeMap<>();
    for (FactUnit unit : units) {
      if (unit.partitions().isEmpty() && partitioning.unitDepth() <= hourLevel) {
        hours.put(unit.directory(), Set.of());
      }
      for (FactPartition partition : unit.partitions()) {
        hours
            .computeIfAbsent(owner(partition, unit.day()), unused -> new HashSet<>())
            .add(hour(partition));
      }
    }
    List<String> lines = new ArrayList<>();
    hours.forEach(
        (owner, found) -> {
          long count = found.stream().filter(h -> !h.equals(PartitionName.DEFAULT_VALUE)).count();
          if (count < requiredHours) {
            lines.add(
                "%s has files for %s of the %s hours that fact.require.hours asks for"
                    .formatted(owner, count, requiredHours));
          }
        });
    return lines;
  }

  /**
   * The group in which a partition's hour is counted: the levels above the hour, and those of its
   * unit.
   */
  private String owner(FactPartition partition, LocalDate day) {
    String levels =
        IntStream.range(0, Math.max(hourLevel, partitioning.unitDepth()))
            .filter(level -> level != hourLevel)
            .mapToObj(level -> partitioning.describe(level, text(partition, level)))
            .collect(Collectors.joining("/"));
    return partitioning.day().holdsTime() ? (levels + " " + day).strip() : levels;
  }

  private String hour(FactPartition partition) {
    if (!partitioning.day().holdsTime()) {
      return text(partition, hourLevel);
    }
    List<String> values =
        IntStream.rangeClosed(0, hourLevel).mapToObj(level -> text(partition, level)).toList();
    return Integer.toString(partitioning.day().time(values).orElseThrow().getHour());
  }

  private static String text(FactPartition partition, int level) {
    return Objects.requireNonNullElse(partition.values().get(level), PartitionName.DEFAULT_VALUE);
  }
}
