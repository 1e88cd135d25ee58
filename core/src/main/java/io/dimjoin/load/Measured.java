package io.dimjoin.load;

import io.dimjoin.spark.Packed;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import scala.Tuple2;

/** The figures of some blocks, which alone reach the driver until the rows are known to fit. */
record Measured(LoadStats stats, long missBytes) {
  static Measured of(JavaRDD<Block> blocks) {
    List<Tuple2<byte[], Integer>> figures =
        blocks.map(block -> new Tuple2<>(block.packedStats, block.misses.length)).collect();
    return new Measured(
        total(figures.stream().map(Tuple2::_1)), figures.stream().mapToLong(Tuple2::_2).sum());
  }

  static LoadStats total(Stream<byte[]> packedStats) {
    return packedStats
        .map(packed -> Packed.unpack(packed, LoadStats.class))
        .reduce(LoadStats.NONE, LoadStats::plus);
  }
}
