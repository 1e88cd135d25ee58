package io.dimjoin.jobs.parquet;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.BufferedFSInputStream;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.FutureDataInputStreamBuilder;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.impl.OpenFileParameters;
import org.apache.parquet.format.ColumnOrder;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.Util;

/**
 * Shows Parquet files without the logical types that are newer than parquet-java 1.13. That version
 * fails on the whole footer if one column has such a type, so Spark could read no other column
 * either. Lengths and offsets stay the same. Only the reads of such files use this class.
 */
final class OlderFooterFileSystem extends FilterFileSystem {
  private static final String ORIGINAL = "dimjoin.original.";

  /** Read options that put this class in front of the file's own file system. */
  static Map<String, String> options(Path file, Configuration conf) {
    List<String> names = settings(file.toUri());
    return Map.of(
        names.get(0),
        OlderFooterFileSystem.class.getName(),
        names.get(1),
        "true",
        ORIGINAL + names.get(0),
        conf.get(names.get(0), ""),
        ORIGINAL + names.get(1),
        conf.get(names.get(1), ""));
  }

  private static List<String> settings(URI uri) {
    return List.of(
        "fs." + uri.getScheme() + ".impl", "fs." + uri.getScheme() + ".impl.disable.cache");
  }

  @Override
  public void initialize(URI uri, Configuration conf) throws IOException {
    Configuration original = new Configuration(conf);
    for (String name : settings(uri)) {
      String value = conf.get(ORIGINAL + name, "");
      if (value.isEmpty()) {
        original.unset(name);
      } else {
        original.set(name, value);
      }
    }
    fs = FileSystem.get(uri, original);
    super.initialize(uri, original);
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    long length = fs.getFileStatus(path).getLen();
    ByteArrayOutputStream older = new ByteArrayOutputStream();
    long start;
    try (var in = new ParquetInput(path, length, ParquetInput.FOOTER_BUFFER, fs)) {
      start = in.footerStart();
      FileMetaData metadata = in.footer().metadata();
      if (metadata.isSetColumn_orders()
          && !metadata.column_orders.stream().allMatch(ColumnOrder::isSetTYPE_ORDER)) {
        metadata.unsetColumn_orders();
      }
      Util.writeFileMetaData(metadata, older);
    }
    // It has only lost fields, so it is shorter. Thrift ignores the zeros that follow it.
    byte[] footer =
        Arrays.copyOf(older.toByteArray(), (int) (length - ThriftFooter.TRAILER_BYTES - start));
    return new FSDataInputStream(
        new BufferedFSInputStream(
            new Overlay(fs.open(path, bufferSize), start, footer), bufferSize));
  }

  /** Recent versions of parquet-java open files this way. */
  @Override
  public FutureDataInputStreamBuilder openFile(Path path) throws IOException {
    return createDataInputStreamBuilder(this, path);
  }

  @Override
  protected CompletableFuture<FSDataInputStream> openFileWithOptions(
      Path path, OpenFileParameters parameters) throws IOException {
    return CompletableFuture.completedFuture(open(path));
  }

  /** The file system behind this one is shared, and must stay open. */
  @Override
  public void close() {}

  /** A file in which one range has other bytes. */
  private static final class Overlay extends FSInputStream {
    private final FSDataInputStream in;
    private final long start;
    private final byte[] replacement;

    Overlay(FSDataInputStream in, long start, byte[] replacement) {
      this.in = in;
      this.start = start;
      this.replacement = replacement;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] into, int offset, int most) throws IOException {
      long position = in.getPos();
      int count = in.read(into, offset, most);
      long from = Math.max(position, start);
      long to = Math.min(position + count, start + replacement.length);
      if (from < to) {
        System.arraycopy(
            replacement,
            (int) (from - start),
            into,
            offset + (int) (from - position),
            (int) (to - from));
      }
      return count;
    }

    @Override
    public void seek(long position) throws IOException {
      in.seek(position);
    }

    @Override
    public long getPos() throws IOException {
      return in.getPos();
    }

    @Override
    public boolean seekToNewSource(long position) throws IOException {
      return in.seekToNewSource(position);
    }

    @Override
    public void close() throws IOException {
      in.close();
    }
  }
}
