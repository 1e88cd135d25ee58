package io.dimjoin.jobs.source;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.FactSpec;
import io.dimjoin.jobs.warehouse.PartitionName;
import java.net.URI;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** All that is the same for a directory and a table, once a day's partitions have been found. */
abstract class PartitionedFacts implements FactSource {
  /**
   * A directory of the day, at the depth of a unit or below.
   *
   * @param directory its place under the output's root
   * @param fault why the day is incomplete, where this directory shows it
   */
  record Found(
      List<String> values, String directory, List<SourceFile> files, @Nullable String fault) {}

  final FactSpec spec;
  final Partitioning partitioning;
  final FactStorage storage;
  final Path root;
  private final Completeness completeness;

  /** Noted while listing: a marker that is seen later says nothing of the files that we pinned. */
  private final Map<LocalDate, List<String>> faults = new ConcurrentHashMap<>();

  private @Nullable String otherSpelling;

  PartitionedFacts(FactSpec spec, Partitioning partitioning, FactStorage storage, Path root) {
    this.spec = spec;
    this.partitioning = partitioning;
    this.storage = storage;
    this.root = root;
    this.completeness = new Completeness(partitioning, spec.requiredHours());
  }

  /** The directories that the filter wants, for a day as its partition spells it. */
  abstract List<Found> find(String day);

  /** Every value of the day column. */
  abstract Stream<String> dayValues();

  /** A partition, with the fault of lacking a {@code _SUCCESS} file where one is required. */
  final Found partition(
      List<String> values, String directory, List<SourceFile> files, boolean marked) {
    boolean unmarked = spec.requiresSuccessFile() && !marked && !files.isEmpty();
    String fault = directory + " has no _SUCCESS file, which fact.require.success-file asks for";
    return new Found(values, directory, files, unmarked ? fault : null);
  }

  @Override
  public final StructType partitionSchema() {
    return partitioning.schema();
  }

  @Override
  public final int unitDepth() {
    return partitioning.unitDepth();
  }

  @Override
  public final List<LocalDate> daysNewestFirst() {
    return dayValues()
        .distinct()
        .flatMap(value -> partitioning.day(value).stream())
        .sorted(Comparator.reverseOrder())
        .toList();
  }

  @Override
  public final List<Unit> units(LocalDate day) {
    List<Found> found = new ArrayList<>(find(partitioning.spell(day)));
    found.sort(Comparator.comparing(Found::directory));
    List<String> dayFaults = new ArrayList<>();
    Map<List<String>, String> spellings = new HashMap<>();
    Map<String, List<Partition>> byUnit = new TreeMap<>();
    for (Found each : found) {
      String twin = spellings.put(each.values(), each.directory());
      if (twin != null) {
        throw DimjoinException.invalid(
            "%s and %s in %s are two spellings of one partition. Move the files into one of them."
                .formatted(twin, each.directory(), identity()));
      }
      if (each.fault() != null) {
        dayFaults.add(each.fault());
      }
      String unit = String.join("/", Arrays.copyOf(each.directory().split("/"), unitDepth()));
      List<Partition> partitions = byUnit.computeIfAbsent(unit, unused -> new ArrayList<>());
      if (!each.files().isEmpty()) {
        partitions.add(new Partition(withNulls(each.values()), each.directory(), each.files()));
      }
    }
    faults.put(day, dayFaults);
    if (byUnit.values().stream().allMatch(List::isEmpty)) {
      return List.of();
    }
    return byUnit.entrySet().stream()
        .map(unit -> new Unit(unit.getKey(), day, List.copyOf(unit.getValue())))
        .toList();
  }

  @Override
  public final List<String> shortfalls(LocalDate day, List<Unit> units) {
    String none =
        "%s has no files for %s"
            .formatted(
                identity(),
                partitioning.describe(partitioning.dayLevel(), partitioning.spell(day)));
    List<String> lines = new ArrayList<>();
    completeness.absentValues(units).forEach(value -> lines.add(none + " and " + value));
    if (lines.isEmpty() && units.stream().allMatch(unit -> unit.partitions().isEmpty())) {
      lines.add(none + otherSpelling());
    }
    lines.addAll(completeness.missingHours(units));
    lines.addAll(faults.getOrDefault(day, List.of()));
    return List.copyOf(lines);
  }

  /** Tells a wrong {@code day-format} from a day that has not arrived. */
  private synchronized String otherSpelling() {
    if (otherSpelling == null) {
      List<String> values = dayValues().toList();
      otherSpelling =
          values.isEmpty() || values.stream().anyMatch(value -> partitioning.day(value).isPresent())
              ? ""
              : ". Its days are spelled like %s: set fact.day-format to match."
                  .formatted(Collections.min(values));
    }
    return otherSpelling;
  }

  @Override
  public final boolean areWhole(LocalDate day, List<Unit> units) {
    return !units.isEmpty()
        && completeness.missingHours(units).isEmpty()
        && faults.getOrDefault(day, List.of()).isEmpty();
  }

  @Override
  public final Map<String, LocalDate> unitsIn(
      Function<String, List<String>> children, List<LocalDate> days) {
    return partitioning.unitsIn(children, days);
  }

  @Override
  public final NavigableMap<LocalDate, String> sameUnitByDay(
      String unit, Function<String, List<String>> children) {
    return partitioning.sameUnitByDay(unit, children);
  }

  @Override
  public final void verify(Unit unit) {
    List<Path> directories =
        unit.files().stream().map(file -> new Path(file.uri()).getParent()).distinct().toList();
    Map<URI, SourceFile> now =
        Parallel.map(directories, storage::list).stream()
            .flatMap(listing -> listing.stream().flatMap(l -> l.visible().stream()))
            .map(Listing::pin)
            .collect(Collectors.toMap(SourceFile::uri, file -> file));
    for (SourceFile file : unit.files()) {
      if (!file.equals(now.get(file.uri()))) {
        throw DimjoinException.unavailable(
            "%s has %s since the run began, so %s was not published. Run it again."
                .formatted(
                    new Path(file.uri()),
                    now.containsKey(file.uri()) ? "changed" : "vanished",
                    unit.directory()),
            null);
      }
    }
  }

  @Override
  public final void checkApartFrom(Path output, List<Unit> units) {
    // Any level may be a link or, in a table, lie anywhere: the two roots do not settle it.
    Set<Path> inputs = new HashSet<>(Set.of(storage.real(root)));
    Set<Path> outputs = new HashSet<>(Set.of(storage.real(output)));
    for (Unit unit : units) {
      outputs.add(storage.real(new Path(output + "/" + unit.directory())));
      for (Partition partition : unit.partitions()) {
        inputs.add(storage.real(new Path(partition.files().get(0).uri()).getParent()));
        partition.files().forEach(file -> inputs.add(storage.real(new Path(file.uri()))));
      }
    }
    refuseAnyInside(outputs, inputs, output);
    refuseAnyInside(inputs, outputs, output);
  }

  private void refuseAnyInside(Set<Path> paths, Set<Path> others, Path output) {
    for (Path path : paths) {
      for (Path above = path; above != null; above = above.getParent()) {
        if (others.contains(above)) {
          throw DimjoinException.invalid(
              "The output %s overlaps the facts of %s, at %s. Choose an output apart from them."
                  .formatted(output, identity(), above));
        }
      }
    }
  }

  private static List<@Nullable String> withNulls(List<String> values) {
    List<@Nullable String> result = new ArrayList<>();
    values.forEach(value -> result.add(value.equals(PartitionName.DEFAULT_VALUE) ? null : value));
    return Collections.unmodifiableList(result);
  }
}
