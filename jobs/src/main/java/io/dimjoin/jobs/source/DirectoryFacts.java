package io.dimjoin.jobs.source;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.FactSpec;
import io.dimjoin.jobs.config.Location;
import io.dimjoin.jobs.warehouse.PartitionName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Facts in a tree of {@code column=value} directories, listed a level at a time. */
final class DirectoryFacts extends PartitionedFacts {
  private static final String ADVICE = "correct fact.partition-by";

  /** Beside these, some of the files are not rows of the table, and only the log knows which. */
  private static final List<String> COMMIT_LOGS =
      List.of("_delta_log", ".hoodie", "_spark_metadata");

  /**
   * A directory that the filter wants.
   *
   * @param directory relative to the root, as it is spelled there
   * @param marked whether the day's directory, or one between it and this, has a success file
   */
  private record Branch(List<String> values, String directory, boolean marked) {}

  private @Nullable Map<String, List<Branch>> days;

  private DirectoryFacts(FactSpec spec, Partitioning partitioning, FactStorage storage, Path root) {
    super(spec, partitioning, storage, root);
  }

  static DirectoryFacts open(
      FactSpec spec, PartitionFilter filter, FactStorage storage, Location.Directory location) {
    StructType schema = new StructType();
    for (String column :
        Objects.requireNonNullElse(spec.partitionBy(), FactSpec.DEFAULT_PARTITIONS)) {
      schema = schema.add(column, DataTypes.StringType);
    }
    Partitioning partitioning = new Partitioning(spec, filter, schema);
    Path root;
    try {
      root = storage.qualified(new Path(location.path()));
    } catch (IllegalArgumentException e) {
      throw DimjoinException.invalid(
          "fact.path '%s' is not a path: %s".formatted(location.path(), e.getMessage()));
    }
    return new DirectoryFacts(spec, partitioning, storage, root);
  }

  @Override
  public String identity() {
    return storage.canonical(root).toString();
  }

  @Override
  public Optional<StructType> declaredSchema() {
    return Optional.empty();
  }

  @Override
  Stream<String> dayValues() {
    return days().keySet().stream();
  }

  @Override
  List<Found> find(String day) {
    List<Found> found = new ArrayList<>();
    List<Branch> branches = days().getOrDefault(day, List.of());
    for (int depth = partitioning.dayLevel() + 1; depth < partitioning.columns().size(); depth++) {
      if (depth >= partitioning.unitDepth()) {
        branches.forEach(b -> found.add(new Found(b.values(), b.directory(), List.of(), null)));
      }
      branches = visit(branches, this::children);
    }
    found.addAll(visit(branches, (branch, listing) -> List.of(leaf(branch, listing))));
    return found;
  }

  /** The directories of every day, by its value. What lies above them is listed once. */
  private synchronized Map<String, List<Branch>> days() {
    if (days == null) {
      List<Branch> branches = children(new Branch(List.of(), "", false), listRoot());
      for (int level = 0; level < partitioning.dayLevel(); level++) {
        branches = visit(branches, this::children);
      }
      days =
          branches.stream()
              .collect(Collectors.groupingBy(b -> b.values().get(partitioning.dayLevel())));
    }
    return days;
  }

  private Listing listRoot() {
    Listing listing =
        storage
            .list(root)
            .orElseThrow(
                () -> DimjoinException.inputMissing("fact.path " + root + " does not exist."));
    for (String log : COMMIT_LOGS) {
      if (listing.hidden().contains(log)) {
        throw DimjoinException.invalid(
            "%s has a commit log, %s, so its files are not its rows. Use a plain Parquet table."
                .formatted(root, log));
      }
    }
    return listing;
  }

  /** Skips a directory that has gone since its parent was listed. */
  private <T> List<T> visit(List<Branch> branches, BiFunction<Branch, Listing, List<T>> visitor) {
    return Parallel.map(
            branches,
            branch ->
                storage
                    .list(new Path(root + "/" + branch.directory()))
                    .map(listing -> visitor.apply(branch, listing))
                    .orElse(List.of()))
        .stream()
        .flatMap(List::stream)
        .toList();
  }

  private List<Branch> children(Branch parent, Listing listing) {
    int level = parent.values().size();
    String column = partitioning.columns().get(level);
    boolean marked =
        parent.marked() || (level > partitioning.dayLevel() && listing.hasSuccessFile());
    List<Branch> children = new ArrayList<>();
    for (FileStatus entry : listing.visible()) {
      String name = entry.getPath().getName();
      Optional<String> value = PartitionName.value(column, name);
      if (!entry.isDirectory() || value.isEmpty()) {
        String found = entry.isDirectory() ? "a directory" : "a file";
        throw Listing.misplaced(
            entry.getPath(), found, "directories named " + column + "=VALUE", ADVICE);
      }
      if (partitioning.wants(level, value.get())) {
        children.add(
            new Branch(
                Stream.concat(parent.values().stream(), value.stream()).toList(),
                level == 0 ? name : parent.directory() + "/" + name,
                marked));
      }
    }
    return children;
  }

  private Found leaf(Branch branch, Listing listing) {
    boolean marked = branch.marked() || listing.hasSuccessFile();
    return partition(branch.values(), branch.directory(), listing.files(ADVICE), marked);
  }
}
