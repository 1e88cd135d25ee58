package io.dimjoin.load;

import io.dimjoin.cell.RowDecoder;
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
  private final Measured measured;

  Answers(JavaRDD<Block> blocks, Lookup lookup) {
    this.blocks = blocks.persist(StorageLevel.MEMORY_AND_DISK());
    this.width = RowDecoder.FIRST_CELL + lookup.selected().size();
    this.measured = Measured.of(blocks);
  }

  public LoadStats stats() {
    return measured.stats();
  }

  /** The size of the rows, with a row of nulls for each miss. */
  public long bytes() {
    LoadStats stats = stats();
    return stats.bytes()
        + measured.missBytes()
        + (stats.keys() - stats.rows()) * Long.BYTES * (width + 1);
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
          return new Tuple2<>(Entries.rows(block.rows, width), misses);
        });
  }
}
