package io.dimjoin.jobs.parquet;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.parquet.io.ParquetDecodingException;

/**
 * Reads levels or dictionary ids in Parquet's RLE encoding, which mixes runs of one value with runs
 * of packed bits. Parquet's own decoder allocates for each run, and takes five times as long.
 */
final class Runs {
  private final ByteBuffer data;
  private final int width;
  private final long mask;
  private long left;
  private boolean isPacked;
  private int repeated;
  private long bit;
  private long nextRun;

  /**
   * @param width of a value in bits; if it is 0, all are 0 and there are no bytes
   */
  Runs(ByteBuffer data, int width) {
    if (width < 0 || width > Integer.SIZE) {
      throw new ParquetDecodingException("a page's ids have " + width + " bits");
    }
    this.data = data.slice().order(ByteOrder.LITTLE_ENDIAN);
    this.width = width;
    this.mask = (1L << width) - 1;
    this.left = width == 0 ? Long.MAX_VALUE : 0;
  }

  int next() {
    while (left == 0) {
      startRun();
    }
    left--;
    if (!isPacked) {
      return repeated;
    }
    int at = (int) (bit >>> 3);
    int shift = (int) bit & 7;
    bit += width;
    long bits =
        at + Long.BYTES <= data.limit() ? data.getLong(at) : bytes(at, (shift + width + 7) >>> 3);
    return (int) ((bits >>> shift) & mask);
  }

  private void startRun() {
    long header = 0;
    for (int shift = 0; ; shift += 7) {
      long part = bytes(nextRun++, 1);
      header |= (part & 0x7f) << shift;
      if (part < 0x80) {
        break;
      }
    }
    long count = (header & 0xffffffffL) >>> 1;
    isPacked = (header & 1) != 0;
    if (isPacked) {
      left = count * Byte.SIZE;
      bit = nextRun * Byte.SIZE;
      nextRun += count * width;
    } else {
      int size = (width + 7) >>> 3;
      left = count;
      repeated = (int) bytes(nextRun, size);
      nextRun += size;
    }
  }

  /** A last run may be cut short, so only the bytes of a value that is asked for must be there. */
  private long bytes(long start, int count) {
    if (start + count > data.limit()) {
      throw new ParquetDecodingException("a page ends before its values do");
    }
    long value = 0;
    for (int i = 0; i < count; i++) {
      value |= Byte.toUnsignedLong(data.get((int) start + i)) << (i * Byte.SIZE);
    }
    return value;
  }
}
