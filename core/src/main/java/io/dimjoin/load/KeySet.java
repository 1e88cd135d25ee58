package io.dimjoin.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Row keys to look up: from a collection, or a column of {@link KeySets}. */
public abstract sealed class KeySet {
  private KeySet() {}

  /** Takes strings, byte arrays and whole numbers, and leaves out what is no key. */
  public static KeySet of(Collection<?> values) {
    return of(values, UTF_8);
  }

  static KeySet of(Collection<?> values, Charset charset) {
    DistinctKeys keys = new DistinctKeys();
    for (Object value : values) {
      byte[] key = RowKeys.bytes(value, charset);
      if (key != null) {
        keys.add(key);
      }
    }
    return new OnDriver(keys.sorted());
  }

  /** Roughly how many distinct keys there are. */
  abstract long estimate();

  /**
   * Blocks of keys in so many partitions, each a range of HBase's order. Neighbouring keys then
   * reach the same region, and the same blocks of its files, from one task.
   */
  abstract JavaRDD<byte[]> ranges(JavaSparkContext context, int count);

  private static final class OnDriver extends KeySet {
    private final List<byte[]> sorted;

    OnDriver(List<byte[]> sorted) {
      this.sorted = sorted;
    }

    @Override
    long estimate() {
      return sorted.size();
    }

    @Override
    JavaRDD<byte[]> ranges(JavaSparkContext context, int count) {
      List<byte[]> blocks = new ArrayList<>();
      Entries block = new Entries();
      long size = sorted.size();
      for (int range = 0; range < count; range++) {
        sorted
            .subList((int) (size * range / count), (int) (size * (range + 1) / count))
            .forEach(block::add);
        blocks.add(block.take());
      }
      return context.parallelize(blocks, count);
    }
  }

  static final class OnExecutors extends KeySet {
    private final JavaRDD<byte[]> blocks;
    private final List<byte[]> sortedSample;
    private final long estimate;

    OnExecutors(JavaRDD<byte[]> blocks, List<byte[]> sortedSample, long estimate) {
      this.blocks = blocks;
      this.sortedSample = sortedSample;
      this.estimate = estimate;
    }

    @Override
    long estimate() {
      return estimate;
    }

    @Override
    JavaRDD<byte[]> ranges(JavaSparkContext context, int count) {
      byte[][] starts =
          IntStream.range(1, count)
              .mapToObj(
                  range -> sortedSample.get((int) ((long) sortedSample.size() * range / count)))
              .toArray(byte[][]::new);
      return blocks
          .flatMapToPair(block -> cut(block, starts))
          .partitionBy(new HashPartitioner(count))
          .values();
    }

    private static Iterator<Tuple2<Integer, byte[]>> cut(byte[] block, byte[][] starts) {
      Entries[] ranges =
          Stream.generate(Entries::new).limit(starts.length + 1L).toArray(Entries[]::new);
      for (int at = 0; at < block.length; at = Entries.next(block, at)) {
        int low = 0;
        int high = starts.length;
        while (low < high) {
          int middle = (low + high) >>> 1;
          if (Entries.compare(block, at, starts[middle]) < 0) {
            high = middle;
          } else {
            low = middle + 1;
          }
        }
        ranges[low].addFrom(block, at);
      }
      return IntStream.range(0, ranges.length)
          .filter(range -> ranges[range].size() > 0)
          .mapToObj(range -> new Tuple2<>(range, ranges[range].take()))
          .iterator();
    }
  }
}
