package io.dimjoin.load;

import io.dimjoin.internal.packed.BatchIterator;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import org.apache.commons.io.IOUtils;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.util.SerializableConfiguration;
import org.apache.spark.util.TaskCompletionListener;
import scala.Tuple2;

/**
 * Found rows in files, one for each range of keys. A lost executor's cached blocks would be read
 * from HBase again, perhaps with new values; files give every attempt of every task the same ones.
 *
 * @param blocks a partition for each range
 * @param starts the first key of each range after the first
 */
record StagedRows(JavaRDD<byte[]> blocks, List<byte[]> starts) {
  private static final int END = -1;

  static StagedRows stage(JavaRDD<RowBlock> blocks, Path directory) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(blocks.context());
    Files files =
        new Files(directory, new SerializableConfiguration(context.hadoopConfiguration()));
    String prefix = "rows-" + blocks.id() + "-";
    List<Tuple2<byte[], String>> ranges =
        blocks.mapPartitions(some -> files.write(some, prefix)).collect().stream()
            .sorted(Comparator.comparing(Tuple2::_1, Arrays::compareUnsigned))
            .toList();
    return new StagedRows(
        context
            .parallelize(new ArrayList<>(ranges.stream().map(Tuple2::_2).toList()), ranges.size())
            .flatMap(files::read),
        ranges.stream().skip(1).map(Tuple2::_1).toList());
  }

  private record Files(Path directory, SerializableConfiguration conf) implements Serializable {
    /** Returns the first key and the file of each of a task's ranges. */
    Iterator<Tuple2<byte[], String>> write(Iterator<RowBlock> blocks, String prefix)
        throws IOException {
      List<Tuple2<byte[], String>> ranges = new ArrayList<>();
      RowBlock block = blocks.hasNext() ? blocks.next() : null;
      while (block != null) {
        String name = prefix + TaskContext.get().taskAttemptId() + "-" + ranges.size();
        ranges.add(new Tuple2<>(block.rangeStart, name));
        try (FSDataOutputStream out =
            directory.getFileSystem(conf.value()).create(new Path(directory, name))) {
          do {
            out.writeInt(block.rows.length);
            out.write(block.rows);
            block = blocks.hasNext() ? blocks.next() : null;
          } while (block != null && block.rangeStart.length == 0);
          out.writeInt(END);
        }
      }
      return ranges.iterator();
    }

    Iterator<byte[]> read(String name) throws IOException {
      FSDataInputStream in = directory.getFileSystem(conf.value()).open(new Path(directory, name));
      TaskContext.get()
          .addTaskCompletionListener((TaskCompletionListener) task -> IOUtils.closeQuietly(in));
      return new BatchIterator<>(
          () -> {
            try {
              int length = in.readInt();
              return length == END ? List.of() : List.of(IOUtils.readFully(in, length));
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
          });
    }
  }
}
