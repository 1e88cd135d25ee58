package io.dimjoin.jobs.facts;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.metastore.PartitionName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Gives each unit its directory in the output. One value can have several names, such as {@code
 * city=a%20b} and {@code city=a b}. A name that the output has is used again, so that no partition
 * is published twice. New directories get the names that Hive and Spark give.
 */
final class OutputNames {
  private final List<String> columns;
  private final Function<String, List<String>> children;

  /** For each directory that was listed, its children by their values. */
  private final Map<String, Map<String, List<String>>> listed = new ConcurrentHashMap<>();

  OutputNames(List<String> columns, Function<String, List<String>> children) {
    this.columns = columns;
    this.children = children;
  }

  /** The directory for values of the first partition columns. */
  String directory(List<String> unit) {
    List<String> existing = List.of("");
    for (int level = 0; level < unit.size(); level++) {
      List<String> matching = new ArrayList<>();
      for (String parent : existing) {
        matching.addAll(byValue(parent, level).getOrDefault(unit.get(level), List.of()));
      }
      if (matching.isEmpty()) {
        return below(existing.get(0), level, unit);
      }
      existing = matching;
    }
    if (existing.size() > 1) {
      throw DimjoinException.invalid(
          "The output has one partition under two names, %s and %s, so readers get the rows of both. Move one of them out of the output, and run again."
              .formatted(existing.get(0), existing.get(1)));
    }
    return existing.get(0);
  }

  /** The values of the output's directories at a depth, below those whose values pass the test. */
  List<List<String>> existing(int depth, Predicate<List<String>> test) {
    List<String> directories = List.of("");
    for (int level = 0; level < depth; level++) {
      int current = level;
      directories =
          directories.stream()
              .flatMap(parent -> byValue(parent, current).values().stream())
              .flatMap(List::stream)
              .filter(child -> test.test(values(child)))
              .toList();
    }
    return directories.stream().map(this::values).toList();
  }

  private List<String> values(String directory) {
    return PartitionName.values(columns, directory).orElseThrow();
  }

  /** Whether the output has a directory for these values. */
  boolean has(List<String> unit) {
    return !existing(unit.size(), values -> values.equals(unit.subList(0, values.size())))
        .isEmpty();
  }

  /** Adds names for the values from this level on to a directory of the levels above. */
  String below(String directory, int level, List<String> values) {
    String rest =
        PartitionName.directory(
            columns.subList(level, columns.size()), values.subList(level, values.size()));
    return directory.isEmpty() || rest.isEmpty() ? directory + rest : directory + "/" + rest;
  }

  private Map<String, List<String>> byValue(String parent, int level) {
    return listed.computeIfAbsent(
        parent,
        unused -> {
          Map<String, List<String>> byValue = new HashMap<>();
          for (String child : children.apply(parent)) {
            PartitionName.value(columns.get(level), child.substring(child.lastIndexOf('/') + 1))
                .ifPresent(v -> byValue.computeIfAbsent(v, none -> new ArrayList<>()).add(child));
          }
          return byValue;
        });
  }
}
