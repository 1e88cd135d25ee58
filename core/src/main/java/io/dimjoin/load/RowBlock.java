package io.dimjoin.load;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.internal.packed.PackedEntries;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.storage.StorageLevel;
import scala.Tuple2;

/** The rows and misses of some consecutive keys. Not a record, which Kryo could not serialize. */
final class RowBlock implements Serializable {
  private static final long serialVersionUID = 1L;

  /** {@link PackedEntries} of Spark's unsafe rows. */
  final byte[] rows;

  /** {@link PackedEntries} of the keys that have no row. */
  final byte[] misses;

  final byte[] packedStats;

  RowBlock(byte[] rows, byte[] misses, byte[] packedStats) {
    this.rows = rows;
    this.misses = misses;
    this.packedStats = packedStats;
  }

  RowBlock withoutMisses() {
    return new RowBlock(rows, new byte[0], packedStats);
  }

  /** The figures of some blocks. Only these reach the driver until the rows are known to fit. */
  record Totals(LoadStats stats, long missBytes) {}

  /** Runs the read, and leaves its blocks in the executors' cache. */
  static Totals cacheAndMeasure(JavaRDD<RowBlock> blocks) {
    List<Tuple2<byte[], Integer>> figures =
        blocks
            .persist(StorageLevel.MEMORY_AND_DISK())
            .map(block -> new Tuple2<>(block.packedStats, block.misses.length))
            .collect();
    return new Totals(
        total(figures.stream().map(Tuple2::_1)), figures.stream().mapToLong(Tuple2::_2).sum());
  }

  static LoadStats total(Stream<byte[]> packedStats) {
    return packedStats
        .map(packed -> SparkInternals.unpack(packed, LoadStats.class))
        .reduce(LoadStats.NONE, LoadStats::plus);
  }
}
