package io.dimjoin.load;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.HBaseSettings;
import io.dimjoin.cell.RowDecoder;
import io.dimjoin.hbase.Cluster;
import io.dimjoin.hbase.DimensionTable;
import io.dimjoin.hbase.Source;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;

/**
 * Reads the rows that a set of keys names, and measures them before it brings them to the driver.
 * Jobs and SQL steer it step by step; users have {@link DimensionLoader}. Not thread-safe.
 */
public final class LookupLoader implements AutoCloseable {
  /** A task holds and sorts its range's keys, so a range is kept to about this many. */
  private static final long MOST_KEYS_IN_RANGE = 400_000;

  /** A further task is not worth starting for fewer. */
  private static final long FEWEST_KEYS_IN_RANGE = 10_000;

  /** However large the Spark cluster, HBase meets no more readers than this at once. */
  private static final int MOST_READERS = 64;

  /** A table is read whole only up to this size, and only for this many fact rows a megabyte. */
  private static final long WHOLE_MEGABYTES = 16;

  private static final long FACT_ROWS_FOR_A_MEGABYTE = 5_000;
  private static final int WHOLE_ROWS = 200_000;

  private final SparkSession spark;
  private final JavaSparkContext context;
  private final Cluster cluster;
  private final long maxBytes;
  private final Map<Dimension, DimensionTable> tables = new HashMap<>();

  /**
   * @param maxBroadcastBytes found rows beyond this stay on the executors, and their join shuffles;
   *     so do those beyond {@link BroadcastLimit#safe}
   */
  public LookupLoader(SparkSession spark, HBaseSettings hbase, long maxBroadcastBytes) {
    this.spark = spark;
    this.context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    this.cluster = Cluster.of(hbase, context.hadoopConfiguration());
    this.maxBytes = Math.min(maxBroadcastBytes, BroadcastLimit.safe(context));
  }

  /** A load that no later one builds on, so its misses would be dead weight in the broadcast. */
  public LoadedDimension loadOnce(Lookup lookup, KeySet keys) {
    return measure(lookup, read(lookup, keys, null, Oversize.KEEP).map(Block::withoutMisses));
  }

  /** What a load does once its rows have proved too large to broadcast. */
  public enum Oversize {
    /** Reads them all, for a join that shuffles. */
    KEEP,
    /** Spares HBase the rest, for a caller who will come back with fewer keys. */
    GIVE_UP
  }

  /**
   * Loads part of a dimension.
   *
   * @param earlier an open load; if it is of the same lookup, its keys are not read again. Keep it
   *     open until this one is broadcast or staged.
   */
  public LoadedDimension load(
      Lookup lookup, KeySet keys, @Nullable LoadedDimension earlier, Oversize oversize) {
    return measure(lookup, read(lookup, keys, earlier, oversize));
  }

  private LoadedDimension measure(Lookup lookup, JavaRDD<Block> blocks) {
    blocks.persist(StorageLevel.MEMORY_AND_DISK());
    boolean keepCache = false;
    try {
      Measured measured = Measured.of(blocks);
      LoadStats stats = measured.stats();
      if (stats.bytes() > maxBytes || stats.keysLeft() > 0) {
        keepCache = true;
        return LoadedDimension.onExecutors(spark, lookup, stats, blocks);
      }
      // Misses only save a second look at HBase, so they may not crowd out the rows.
      boolean withMisses = measured.missBytes() < maxBytes / 4;
      return collect(lookup, withMisses ? blocks : blocks.map(Block::withoutMisses));
    } catch (Exception e) {
      Optional<DimjoinException> worded = DimjoinException.behind(e);
      if (worded.isPresent()) {
        throw worded.get();
      }
      throw e;
    } finally {
      if (!keepCache) {
        blocks.unpersist(false);
      }
    }
  }

  /** Reads every key and brings only figures to the driver, for a caller with its own join. */
  public Answers answer(Lookup lookup, KeySet keys) {
    return new Answers(read(lookup, keys, null, Oversize.KEEP), lookup);
  }

  private JavaRDD<Block> read(
      Lookup lookup, KeySet keys, @Nullable LoadedDimension earlier, Oversize oversize) {
    Source source = table(lookup.dimension()).source();
    long parallel = Math.min(context.defaultParallelism(), keys.estimate() / FEWEST_KEYS_IN_RANGE);
    int ranges = (int) Math.max(1 + keys.estimate() / MOST_KEYS_IN_RANGE, parallel);
    int readers = Math.min(Math.min(ranges, MOST_READERS), source.mostReaders());
    boolean reusable = earlier != null && earlier.isBroadcast() && earlier.lookup().equals(lookup);
    RangeLoad load =
        new RangeLoad(
            source,
            lookup.selected(),
            earlier != null && reusable ? earlier.broadcast() : null,
            source.rateOfEach(readers, context.sc()),
            oversize == Oversize.GIVE_UP ? 2 * maxBytes / ranges : Long.MAX_VALUE);
    JavaRDD<Block> blocks = keys.ranges(context, ranges).mapPartitions(load::read);
    return readers < ranges ? blocks.coalesce(readers) : blocks;
  }

  private LoadedDimension collect(Lookup lookup, JavaRDD<Block> blocks) {
    List<Block> all = blocks.collect();
    // Counted again: the blocks of a lost executor have been read anew since they were measured.
    LoadStats stats = Measured.total(all.stream().map(block -> block.packedStats));
    DimensionMap map =
        new DimensionMap(
            RowDecoder.schema(lookup.selected()),
            lookup.dimension(),
            all.stream().map(block -> block.rows).toArray(byte[][]::new),
            all.stream().map(block -> block.misses).toArray(byte[][]::new),
            Math.toIntExact(stats.rows()));
    return LoadedDimension.broadcast(spark, lookup, stats, map);
  }

  /**
   * All of a dimension's keys, where it is so small that reading it whole is cheaper than a pass
   * over so many facts for theirs.
   */
  public Optional<KeySet> allKeysIfSmall(Dimension dimension, long factRows) {
    DimensionTable table = table(dimension);
    if (dimension.read() == Dimension.Read.GET
        || table.source().rateLimit() > 0
        || factRows < FACT_ROWS_FOR_A_MEGABYTE) {
      return Optional.empty();
    }
    long megabytes = table.megabytes().orElse(Long.MAX_VALUE);
    // Decoded rows can take several times the space of the cells.
    long most = Math.min(WHOLE_MEGABYTES, maxBytes >> 23);
    if (megabytes > Math.min(most, factRows / FACT_ROWS_FOR_A_MEGABYTE)) {
      return Optional.empty();
    }
    List<byte[]> keys = table.firstKeys(WHOLE_ROWS);
    return keys.size() < WHOLE_ROWS ? Optional.of(KeySet.of(keys)) : Optional.empty();
  }

  /** The dimension's table, which is proved reachable on first use and held until released. */
  public DimensionTable table(Dimension dimension) {
    return tables.computeIfAbsent(dimension, unused -> DimensionTable.open(cluster, dimension));
  }

  /** Lets go of every table but these, so that a backfill over dated tables piles up nothing. */
  public void releaseAllBut(Collection<Dimension> kept) {
    tables.forEach(
        (dimension, table) -> {
          if (!kept.contains(dimension)) {
            table.close();
          }
        });
    tables.keySet().retainAll(kept);
  }

  /** The most bytes of rows that are broadcast for one load. */
  public long maxBroadcastBytes() {
    return maxBytes;
  }

  @Override
  public void close() {
    releaseAllBut(List.of());
  }
}
