package io.dimjoin.jobs.enrich;

import io.dimjoin.ByteString;
import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.internal.source.KeySet;
import io.dimjoin.internal.source.Lookup;
import io.dimjoin.jobs.analysis.BoundJob.BoundJoin;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.load.DimensionLoader;
import io.dimjoin.load.DimensionLoader.Oversize;
import io.dimjoin.load.LoadedDimension;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * Every join's rows for one group of facts. One pass over the facts collects the keys of all joins
 * that are ready; a join whose key needs an earlier one waits for the next pass.
 */
final class DimensionLoads implements AutoCloseable {
  private final TypedJob job;
  private final Map<String, Dimension> dimensions;
  private final DimensionLoader loader;
  private final StepTimer steps;
  private final SortedMap<Integer, LoadedDimension> loaded = new TreeMap<>();
  private final Map<Dimension, KeySet> smallTables = new HashMap<>();

  DimensionLoads(
      TypedJob job, Map<String, Dimension> dimensions, DimensionLoader loader, StepTimer steps) {
    this.job = job;
    this.dimensions = dimensions;
    this.loader = loader;
    this.steps = steps;
  }

  /**
   * Loads what these files need.
   *
   * @param previous the previous group, whose keys are not read again
   * @param staging the directory for rows that are too large to broadcast. If it is null, loading
   *     stops at the first such join.
   * @return whether all was loaded
   */
  boolean load(List<FactFile> files, @Nullable DimensionLoads previous, @Nullable Path staging) {
    long rows = files.stream().mapToLong(file -> file.footer().rows()).sum();
    Oversize oversize = staging == null ? Oversize.GIVE_UP : Oversize.KEEP;
    return loadAllJoins(
        () -> job.facts().read(files, job.usedColumns()),
        rows,
        new LoadOptions(previous, oversize, staging));
  }

  private record LoadOptions(
      @Nullable DimensionLoads previous, Oversize oversize, @Nullable Path staging) {}

  private boolean loadAllJoins(Supplier<Dataset<Row>> facts, long rows, LoadOptions options) {
    List<Integer> waiting = new ArrayList<>();
    for (int join = 0; join < joins().size(); join++) {
      Optional<KeySet> known = keysWithoutAPass(join, rows, options.previous());
      if (known.isEmpty()) {
        waiting.add(join);
      } else if (!loadJoin(join, known.get(), options)) {
        return false;
      }
    }
    while (!waiting.isEmpty()) {
      List<Integer> ready =
          waiting.stream().filter(join -> loaded.keySet().containsAll(needs(join))).toList();
      try (KeySet.Columns keys =
          steps.time("collect keys", () -> loader.collectKeys(keys(facts.get(), ready)))) {
        for (int column = 0; column < ready.size(); column++) {
          if (!loadJoin(ready.get(column), keys.column(column), options)) {
            return false;
          }
        }
      }
      waiting.removeAll(ready);
    }
    return true;
  }

  private @Nullable List<ByteString> listedKeys(int join) {
    List<ByteString> written = joins().get(join).spec().keys();
    return written == null
        ? null
        : written.stream().flatMap(key -> dimension(join).text().rowKey(key).stream()).toList();
  }

  private Optional<KeySet> keysWithoutAPass(
      int join, long factRows, @Nullable DimensionLoads previous) {
    List<ByteString> listed = listedKeys(join);
    if (listed != null) {
      return Optional.of(loader.listKeys(listed));
    }
    Dimension dimension = dimension(join);
    Optional<KeySet> all =
        Optional.ofNullable(previous == null ? null : previous.smallTables.get(dimension))
            .or(() -> steps.time("read HBase", () -> loader.allKeysIfSmall(dimension, factRows)));
    all.ifPresent(keys -> smallTables.put(dimension, keys));
    return all;
  }

  private boolean loadJoin(int join, KeySet keys, LoadOptions options) {
    DimensionLoads previous = options.previous();
    Path staging = options.staging();
    List<DimensionColumn> cells = joins().get(join).cells();
    Lookup lookup =
        new Lookup(
            dimension(join),
            joins().get(join).asOf() == null
                ? cells
                : List.of(loader.source(dimension(join)).versions(cells)));
    // This group's own rows come first, so that two joins agree on a key that both have.
    LoadedDimension earlier =
        Stream.concat(
                loaded.values().stream(),
                Stream.ofNullable(previous == null ? null : previous.loaded.get(join)))
            .filter(candidate -> candidate.lookup().equals(lookup))
            .findFirst()
            .orElse(null);
    return steps.time(
        "read HBase",
        () -> {
          LoadedDimension rows = loader.load(lookup, keys, earlier, options.oversize());
          loaded.put(join, rows);
          if (staging != null) {
            rows.stage(staging);
          }
          return options.oversize() == Oversize.KEEP || rows.isBroadcast();
        });
  }

  /** For rows that are not planned files: a sample, or a caller's Dataset. */
  void loadFor(Dataset<Row> facts) {
    loadAllJoins(() -> facts, 0, new LoadOptions(null, Oversize.KEEP, null));
  }

  /** The key that a join makes of a single fact row, loading only what that takes. */
  Optional<ByteString> keyOfOnlyRow(Dataset<Row> row, int join) {
    for (int earlier : new TreeSet<>(needs(join))) {
      if (!loaded.containsKey(earlier)) {
        List<ByteString> key = keyOfOnlyRow(row, earlier).stream().toList();
        List<ByteString> listed = listedKeys(earlier);
        loadJoin(
            earlier,
            loader.listKeys(listed != null ? listed : key),
            new LoadOptions(null, Oversize.KEEP, null));
      }
    }
    Dataset<Row> key = keys(row, List.of(join));
    Row bytes = key.select(key.col(key.columns()[0]).cast(DataTypes.BinaryType)).first();
    return Optional.ofNullable((byte[]) bytes.get(0)).map(ByteString::copyOf);
  }

  /** A column of keys for each of these joins. All that they {@link #needs need} must be loaded. */
  Dataset<Row> keys(Dataset<Row> facts, List<Integer> ready) {
    SortedMap<Integer, LoadedDimension> needed = new TreeMap<>(loaded);
    needed.keySet().removeIf(other -> ready.stream().noneMatch(j -> needs(j).contains(other)));
    FactJoin joined = new FactJoin(job, facts, needed);
    return joined
        .rows()
        .select(
            ready.stream()
                .map(join -> joined.keyOf(join, dimension(join)).as("key" + join))
                .toArray(Column[]::new));
  }

  /** The earlier joins that decide a join's keys: those it reads, and those that drop rows. */
  Set<Integer> needs(int join) {
    Set<Integer> needed = new HashSet<>();
    joins().get(join).reads().forEach(read -> needed.addAll(read.joins()));
    for (int earlier = join - 1; earlier >= 0; earlier--) {
      BoundJoin other = joins().get(earlier);
      if (needed.contains(earlier) || other.spec().type() != JoinSpec.Type.LEFT) {
        needed.add(earlier);
        other.reads().forEach(read -> needed.addAll(read.joins()));
        other.results().forEach(result -> needed.addAll(result.value().joins()));
      }
    }
    return needed;
  }

  private List<BoundJoin> joins() {
    return job.bound().joins();
  }

  private Dimension dimension(int join) {
    return Objects.requireNonNull(dimensions.get(joins().get(join).spec().dimension()));
  }

  /** What has been loaded, by the join's position. */
  SortedMap<Integer, LoadedDimension> byJoin() {
    return loaded;
  }

  @Override
  public void close() {
    loaded.values().forEach(LoadedDimension::close);
    loaded.clear();
  }
}
