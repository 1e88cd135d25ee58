package io.dimjoin.jobs.parquet;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.io.DelegatingSeekableInputStream;
import org.apache.parquet.io.InputFile;
import org.apache.parquet.io.SeekableInputStream;

/**
 * A source file, opened once and read through one window of memory. Parquet reads footers and
 * indexes a byte at a time and seeks between hundreds of them, which is slow on a bare Hadoop
 * stream. All its streams share one position.
 */
final class SourceInput extends InputStream implements InputFile, Closeable {
  private final Path path;
  private final long length;
  private final FSDataInputStream in;
  private final byte[] window;
  private long windowStart;
  private int filled;
  private long position;

  SourceInput(Path path, long length, int windowBytes, Configuration conf) throws IOException {
    this.path = path;
    this.length = length;
    this.in = path.getFileSystem(conf).open(path);
    this.window = new byte[(int) Math.min(length, windowBytes)];
  }

  @Override
  public long getLength() {
    return length;
  }

  @Override
  public SeekableInputStream newStream() {
    return new DelegatingSeekableInputStream(this) {
      @Override
      public long getPos() {
        return position;
      }

      @Override
      public void seek(long target) {
        position = target;
      }
    };
  }

  @Override
  public int read() throws IOException {
    return ahead() == 0 ? -1 : Byte.toUnsignedInt(window[(int) (position++ - windowStart)]);
  }

  @Override
  public int read(byte[] into, int offset, int most) throws IOException {
    if (most == 0) {
      return 0;
    }
    int count = Math.min(most, ahead());
    if (count == 0) {
      return -1;
    }
    System.arraycopy(window, (int) (position - windowStart), into, offset, count);
    position += count;
    return count;
  }

  /** Brings the window over the position, and says how many bytes it has from there on. */
  private int ahead() throws IOException {
    if (position < 0) {
      throw new EOFException(path + " points before its own start");
    }
    if (position >= length) {
      return 0;
    }
    if (position < windowStart || position >= windowStart + filled) {
      // Near the end, the window takes in what lies before: the footer is read from its tail.
      windowStart = Math.min(position, length - window.length);
      filled = 0;
      in.seek(windowStart);
      in.readFully(window);
      filled = window.length;
    }
    return (int) (windowStart + filled - position);
  }

  @Override
  public void close() throws IOException {
    in.close();
  }

  @Override
  public String toString() {
    return path.toString();
  }
}
