package io.dimjoin.load;

import io.dimjoin.cell.RowDecoder;
import io.dimjoin.spark.Packed;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.storage.StorageLevel;
import scala.Tuple2;

/**
 * What HBase said to each of a set of keys, a row or a miss, kept on the executors. Spark drops it
 * once nothing refers to it.
 */
public final class Answers {
  private final JavaRDD<Block> blocks;
  private final int width;
  private final LoadStats stats;
  private final long missBytes;

  Answers(JavaRDD<Block> blocks, Lookup lookup) {
    this.blocks = blocks.persist(StorageLevel.MEMORY_AND_DISK());
    this.width = RowDecoder.FIRST_CELL + lookup.selected().size();
    List<Tuple2<byte[], Integer>> figures =
        blocks.map(block -> new Tuple2<>(block.packedStats, block.misses.length)).collect();
    this.stats =
        figures.stream()
            .map(block -> Packed.unpack(block._1(), LoadStats.class))
            .reduce(LoadStats.NONE, LoadStats::plus);
    this.missBytes = figures.stream().mapToLong(block -> block._2()).sum();
  }

  public LoadStats stats() {
    return stats;
  }

  /** The size of the rows, with a row of nulls for each miss. */
  public long bytes() {
    return stats.bytes() + missBytes + (stats.keys() - stats.rows()) * Long.BYTES * (width + 1);
  }

  /** Rows of {@link RowDecoder#schema}, and the keys that have none, a stretch at a time. */
  public JavaRDD<Tuple2<Iterator<InternalRow>, List<byte[]>>> rowsAndMisses() {
    int width = this.width;
    return blocks.map(
        block -> {
          List<byte[]> misses = new ArrayList<>();
          for (int at = 0; at < block.misses.length; at = Entries.next(block.misses, at)) {
            misses.add(Entries.copy(block.misses, at));
          }
          return new Tuple2<>(LoadedDimension.unpack(block.rows, width), misses);
        });
  }
}
