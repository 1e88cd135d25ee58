package io.dimjoin.jobs.source;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.FactSpec;
import io.dimjoin.jobs.warehouse.PartitionName;
import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.StructType;

/** The facts' partition columns, and which of their values a run wants. Levels count from 0. */
final class Partitioning {
  private final FactSpec spec;
  private final PartitionFilter filter;
  private final StructType schema;
  private final List<String> columns;
  private final int dayLevel;
  private final int unitDepth;

  Partitioning(FactSpec spec, PartitionFilter filter, StructType schema) {
    this.spec = spec;
    this.filter = filter;
    this.schema = schema;
    this.columns = List.of(schema.fieldNames());
    this.dayLevel = requiredLevel("fact.day-column", spec.dayColumn());
    int deepest = dayLevel;
    for (String column : filter.values().keySet()) {
      int level = requiredLevel("--partition", column);
      if (level == dayLevel) {
        throw DimjoinException.invalid(
            "--partition cannot name the day column '%s'. Use --day, or --from and --to."
                .formatted(column));
      }
      deepest = Math.max(deepest, level);
    }
    this.unitDepth = deepest + 1;
  }

  StructType schema() {
    return schema;
  }

  List<String> columns() {
    return columns;
  }

  int dayLevel() {
    return dayLevel;
  }

  int unitDepth() {
    return unitDepth;
  }

  /** Negative where there is no such column. */
  int level(String column) {
    return IntStream.range(0, columns.size())
        .filter(level -> columns.get(level).equalsIgnoreCase(column))
        .findFirst()
        .orElse(-1);
  }

  String spell(LocalDate day) {
    return dayFormat().format(day);
  }

  /** Empty for a value that spells no day. */
  Optional<LocalDate> day(String value) {
    try {
      return Optional.of(LocalDate.parse(value, dayFormat()));
    } catch (DateTimeParseException e) {
      return Optional.empty();
    }
  }

  private DateTimeFormatter dayFormat() {
    return spec.dayFormatFor(schema.fields()[dayLevel].dataType());
  }

  /** The values that {@code --partition} gives a level; empty takes any. */
  Set<String> named(int level) {
    return filter.valuesOf(columns.get(level));
  }

  boolean wants(int level, String value) {
    return named(level).isEmpty() || named(level).contains(value);
  }

  boolean wants(List<String> values) {
    return IntStream.range(0, values.size()).allMatch(level -> wants(level, values.get(level)));
  }

  Map<String, LocalDate> unitsIn(Function<String, List<String>> children, List<LocalDate> days) {
    Map<String, LocalDate> spelled = new HashMap<>();
    days.forEach(day -> spelled.put(spell(day), day));
    List<String> directories = List.of("");
    for (int level = 0; level < unitDepth; level++) {
      directories =
          Parallel.map(directories, children).stream()
              .flatMap(List::stream)
              .filter(directory -> leadsTo(directory, spelled.keySet()))
              .toList();
    }
    Map<String, LocalDate> units = new TreeMap<>();
    for (String unit : directories) {
      String day = PartitionName.values(columns, unit).orElseThrow().get(dayLevel);
      units.put(unit, Objects.requireNonNull(spelled.get(day)));
    }
    return units;
  }

  NavigableMap<LocalDate, String> sameUnitByDay(
      String unit, Function<String, List<String>> children) {
    List<String> names = List.of(unit.split("/"));
    String below =
        names.stream().skip(dayLevel + 1L).map(name -> "/" + name).collect(Collectors.joining());
    NavigableMap<LocalDate, String> byDay = new TreeMap<>();
    for (String directory : children.apply(String.join("/", names.subList(0, dayLevel)))) {
      PartitionName.values(columns, directory)
          .flatMap(values -> day(values.get(dayLevel)))
          .ifPresent(day -> byDay.put(day, directory + below));
    }
    return byDay;
  }

  private boolean leadsTo(String directory, Set<String> days) {
    return PartitionName.values(columns, directory)
        .filter(this::wants)
        .filter(values -> values.size() <= dayLevel || days.contains(values.get(dayLevel)))
        .isPresent();
  }

  /** Such as {@code hour=01}, for messages. */
  String describe(int level, String value) {
    return columns.get(level) + "=" + value;
  }

  private int requiredLevel(String setting, String column) {
    int level = level(column);
    if (level < 0) {
      throw DimjoinException.invalid(
          "%s names '%s', but the facts are partitioned by %s."
              .formatted(setting, column, String.join(", ", columns)));
    }
    return level;
  }
}
