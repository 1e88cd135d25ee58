package io.dimjoin.load;

import io.dimjoin.internal.packed.BatchIterator;
import java.io.IOException;
import java.io.UncheckedIOException;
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

/**
 * Blocks of rows in files. A lost executor's cached blocks would be read from HBase again, perhaps
 * with new values; files give every attempt of every task the same ones.
 */
final class StagedBlocks {
  private static final int END = -1;

  private StagedBlocks() {}

  static JavaRDD<byte[]> stage(JavaRDD<byte[]> blocks, Path directory) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(blocks.context());
    SerializableConfiguration conf = new SerializableConfiguration(context.hadoopConfiguration());
    String prefix = "rows-" + blocks.id() + "-";
    List<String> names =
        blocks
            .mapPartitions(
                some -> {
                  String name = prefix + TaskContext.get().taskAttemptId();
                  write(some, new Path(directory, name), conf);
                  return List.of(name).iterator();
                })
            .collect();
    return context
        .parallelize(names, names.size())
        .flatMap(name -> read(new Path(directory, name), conf));
  }

  private static void write(Iterator<byte[]> blocks, Path file, SerializableConfiguration conf)
      throws IOException {
    try (FSDataOutputStream out = file.getFileSystem(conf.value()).create(file)) {
      while (blocks.hasNext()) {
        byte[] block = blocks.next();
        out.writeInt(block.length);
        out.write(block);
      }
      out.writeInt(END);
    }
  }

  private static Iterator<byte[]> read(Path file, SerializableConfiguration conf)
      throws IOException {
    FSDataInputStream in = file.getFileSystem(conf.value()).open(file);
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
