package io.dimjoin.jobs.facts;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.FactSpec;
import io.dimjoin.jobs.facts.FactStorage.DirectoryListing;
import io.dimjoin.jobs.metastore.PartitionName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * Finds the partition columns of a directory tree. It follows the last and the first path that lead
 * to data, so it lists few directories. The days of a run are checked in full later.
 */
final class DirectoryLevels {
  /** A directory with data in it, as the names of its levels. */
  private record Sample(List<String> names) {
    List<String> columns() {
      return names.stream().map(name -> PartitionName.column(name).orElseThrow()).toList();
    }

    boolean has(List<String> columns) {
      return names.size() == columns.size()
          && PartitionName.values(columns, String.join("/", names)).isPresent();
    }
  }

  private final FactStorage storage;
  private final Path root;
  private final PartitionFilter filter;
  private final Map<Path, DirectoryListing> listings = new HashMap<>();
  private final List<Sample> samples = new ArrayList<>();

  /**
   * Directories with only files of other formats. They count if there is no Parquet file at all.
   */
  private final List<Sample> others = new ArrayList<>();

  private @Nullable DimjoinException failure;

  DirectoryLevels(
      FactStorage storage, Path root, DirectoryListing rootListing, PartitionFilter filter) {
    this.storage = storage;
    this.root = root;
    this.filter = filter;
    listings.put(root, rootListing);
    search(root, List.of(), Comparator.reverseOrder());
    search(root, List.of(), Comparator.naturalOrder());
    if (samples.isEmpty() && failure == null) {
      samples.addAll(others);
    }
  }

  /**
   * The default columns if either path has them, so that one irregular day does not decide. Else
   * those of the last path.
   */
  List<String> columns() {
    if (samples.stream().anyMatch(sample -> sample.has(FactSpec.DEFAULT_PARTITIONS))) {
      return FactSpec.DEFAULT_PARTITIONS;
    }
    if (samples.isEmpty()) {
      throw failure != null ? failure : DimjoinException.inputMissing(root + " has no files.");
    }
    List<String> columns = samples.get(0).columns();
    if (columns.isEmpty()) {
      throw DimjoinException.invalid(
          "%s has no directories named COLUMN=VALUE, such as day=20180303, with files in them. Name the root of a partitioned table in fact.path, or a Hive table in fact.table."
              .formatted(root));
    }
    if (columns.stream().map(StringUtils::lowerCase).distinct().count() < columns.size()) {
      throw DimjoinException.invalid(
          "%s/%s names a column twice. Correct that path, or set fact.partition-by."
              .formatted(root, String.join("/", samples.get(0).names())));
    }
    return columns;
  }

  /** The values of the paths that were followed, if they have these columns. */
  List<List<String>> values(List<String> columns) {
    return samples.stream()
        .filter(sample -> sample.has(columns))
        .flatMap(sample -> PartitionName.values(columns, String.join("/", sample.names())).stream())
        .toList();
  }

  /** What has been listed, so that it need not be listed again. */
  Map<Path, DirectoryListing> listings() {
    return listings;
  }

  /** Adds the first path that leads to data, deepest directory first. False if there is none. */
  private boolean search(Path directory, List<String> names, Comparator<String> order) {
    DirectoryListing listing;
    try {
      listing = listings.computeIfAbsent(directory, storage::listKnown);
    } catch (DimjoinException e) {
      // Another path can show the levels. A run that needs this one fails when it lists it.
      failure = e;
      return false;
    }
    List<String> partitions =
        listing.directories().stream()
            .map(entry -> entry.getPath().getName())
            .filter(name -> PartitionName.column(name).isPresent())
            .sorted(Comparator.comparing((String name) -> !isWanted(name)).thenComparing(order))
            .toList();
    boolean found = false;
    for (int i = 0; i < partitions.size() && !found; i++) {
      List<String> below = Stream.concat(names.stream(), Stream.of(partitions.get(i))).toList();
      found = search(new Path(directory + "/" + partitions.get(i)), below, order);
    }
    // A stray file beside empty partitions does not show the levels.
    if (found
        ? listing.visible().size() > partitions.size()
        : partitions.isEmpty() && hasRows(listing)) {
      samples.add(new Sample(names));
      return true;
    }
    if (partitions.isEmpty() && !listing.files().isEmpty()) {
      others.add(new Sample(names));
    }
    return found;
  }

  private boolean hasRows(DirectoryListing listing) {
    try {
      return listing.visible().stream().anyMatch(storage::mayHoldRows);
    } catch (DimjoinException reportedByARunThatNeedsIt) {
      return true;
    }
  }

  private boolean isWanted(String name) {
    String column = PartitionName.column(name).orElseThrow();
    return filter.accepts(column, PartitionName.value(column, name).orElseThrow());
  }
}
