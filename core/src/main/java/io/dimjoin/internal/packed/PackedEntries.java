package io.dimjoin.internal.packed;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Packs byte strings into one array, each after its length. Keys and rows are sent and cached in
 * such blocks, to cut serialization and GC cost.
 */
public final class PackedEntries {
  /** The size at which a block is full. Much larger arrays would be humongous objects for G1. */
  public static final int BLOCK_BYTES = 256 << 10;

  static final int HEADER = Integer.BYTES;

  private byte[] bytes = new byte[256];
  private int size;

  /** Returns the entry's position. */
  public int add(@Nullable Object base, long address, int length) {
    int position = size;
    size = Math.addExact(size, HEADER + length);
    if (size > bytes.length) {
      bytes = Arrays.copyOf(bytes, Math.max(size, bytes.length * 2));
    }
    Platform.putInt(bytes, Platform.BYTE_ARRAY_OFFSET + (long) position, length);
    Platform.copyMemory(base, address, bytes, address(position), length);
    return position;
  }

  public void add(byte[] entry) {
    add(entry, Platform.BYTE_ARRAY_OFFSET, entry.length);
  }

  public void addFrom(byte[] block, int position) {
    add(block, address(position), length(block, position));
  }

  public int size() {
    return size;
  }

  /** The entries so far, in an array that the next addition may replace. */
  public byte[] array() {
    return bytes;
  }

  public void clear() {
    size = 0;
  }

  /** Returns the block and starts an empty one. */
  public byte[] take() {
    byte[] block = Arrays.copyOf(bytes, size);
    size = 0;
    return block;
  }

  public static int length(byte[] block, int position) {
    return Platform.getInt(block, Platform.BYTE_ARRAY_OFFSET + (long) position);
  }

  /** Where an entry's bytes start, as Spark's {@link Platform} counts. */
  public static long address(int position) {
    return Platform.BYTE_ARRAY_OFFSET + (long) position + HEADER;
  }

  public static int next(byte[] block, int position) {
    return position + HEADER + length(block, position);
  }

  private static byte[] copy(byte[] block, int position) {
    return Arrays.copyOfRange(block, position + HEADER, next(block, position));
  }

  /** The entries in the first {@code size} bytes of a block. */
  public static List<byte[]> copies(byte[] block, int size) {
    List<byte[]> entries = new ArrayList<>();
    for (int at = 0; at < size; at = next(block, at)) {
      entries.add(copy(block, at));
    }
    return entries;
  }

  /** An entry that is an unsafe row of so many fields, in place. */
  public static UnsafeRow row(byte[] block, int position, int fields) {
    UnsafeRow row = new UnsafeRow(fields);
    row.pointTo(block, address(position), length(block, position));
    return row;
  }

  public static Iterator<InternalRow> rows(byte[] block, int fields) {
    List<InternalRow> rows = new ArrayList<>();
    for (int at = 0; at < block.length; at = next(block, at)) {
      rows.add(row(block, at, fields));
    }
    return rows.iterator();
  }

  public static int compare(byte[] block, int position, byte[] other) {
    return Arrays.compareUnsigned(
        block, position + HEADER, next(block, position), other, 0, other.length);
  }
}
