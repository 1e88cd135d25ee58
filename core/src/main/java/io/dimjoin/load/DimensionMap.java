package io.dimjoin.load;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.cell.RowDecoder;
import java.io.Serializable;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.array.ByteArrayMethods;
import org.apache.spark.unsafe.types.UTF8String;
import org.apache.spark.util.KnownSizeEstimation;
import org.jspecify.annotations.Nullable;

/**
 * A dimension's found rows by row key, for use in your own tasks. It is a few large arrays, so it
 * is small and quick under Kryo and Java serialization alike. Immutable and thread-safe.
 */
public final class DimensionMap implements Serializable, KnownSizeEstimation {
  private static final long serialVersionUID = 1L;

  // An index slot holds, from the top: 20 bits of the hash, the block, and the position plus one.
  private static final int POSITION_BITS = 20;
  private static final int BLOCK_BITS = 24;
  private static final long HASH_MASK = -1L << (POSITION_BITS + BLOCK_BITS);

  private final String schemaJson;
  private final boolean failsOnBadCell;
  private final byte[][] blocks;
  private final byte[][] misses;
  private final int size;

  // Built where it is first needed: a broadcast() join never asks for it.
  private transient volatile @Nullable Index index;

  @SuppressWarnings("ArrayRecordComponent") // Private, and never compared.
  private record Index(long[] slots, DimensionRow.Columns columns, DistinctKeys misses) {}

  DimensionMap(
      StructType schema,
      Dimension.OnBadCell onBadCell,
      byte[][] blocks,
      byte[][] misses,
      int size) {
    this.schemaJson = schema.json();
    this.failsOnBadCell = onBadCell == Dimension.OnBadCell.FAIL;
    this.blocks = blocks;
    this.misses = misses;
    this.size = size;
  }

  /**
   * The row of a string, {@code byte[]} or whole-number key; null for a miss or no key.
   *
   * @throws DimjoinException if the row has a bad cell, unless those are read as null
   */
  public @Nullable DimensionRow get(@Nullable Object key) {
    byte[] bytes = RowKeys.bytes(key);
    UnsafeRow row = bytes == null ? null : find(bytes);
    if (row == null) {
      return null;
    }
    if (failsOnBadCell && !row.isNullAt(RowDecoder.BAD)) {
      throw DimjoinException.dataRefused(row.getArray(RowDecoder.BAD).getUTF8String(0).toString());
    }
    return new DimensionRow(row, index().columns());
  }

  /** The number of rows. */
  public int size() {
    return size;
  }

  /** Bytes of heap, the index included. */
  @Override
  public long estimatedSize() {
    return bytes(blocks) + bytes(misses) + (long) Long.BYTES * capacity();
  }

  private static long bytes(byte[][] blocks) {
    return Arrays.stream(blocks).mapToLong(block -> block.length).sum();
  }

  int blockCount() {
    return blocks.length;
  }

  byte[] block(int number) {
    return blocks[number];
  }

  /** Whether the key was looked up, with or without success. */
  boolean knows(byte[] key) {
    return find(key) != null || index().misses().contains(key);
  }

  /** Copies a known key's row, or else notes the miss, and says which. */
  boolean copy(byte[] key, Entries rows, Entries missed) {
    UnsafeRow row = find(key);
    if (row == null) {
      missed.add(key);
    } else {
      rows.add(row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
    }
    return row != null;
  }

  private @Nullable UnsafeRow find(byte[] key) {
    Index built = index();
    long[] slots = built.slots();
    int hash = DistinctKeys.hash(key, Platform.BYTE_ARRAY_OFFSET, key.length);
    for (int slot = home(hash, slots); slots[slot] != 0; slot = after(slot, slots)) {
      long entry = slots[slot];
      if ((entry & HASH_MASK) == tag(hash)) {
        byte[] block = blocks[(int) ((entry & ~HASH_MASK) >>> POSITION_BITS)];
        UnsafeRow row = row(block, (int) (entry & ((1 << POSITION_BITS) - 1)) - 1, built.columns());
        UTF8String held = row.getUTF8String(RowDecoder.KEY);
        if (held.numBytes() == key.length
            && ByteArrayMethods.arrayEquals(
                block, held.getBaseOffset(), key, Platform.BYTE_ARRAY_OFFSET, key.length)) {
          return row;
        }
      }
    }
    return null;
  }

  private static UnsafeRow row(byte[] block, int position, DimensionRow.Columns columns) {
    UnsafeRow row = new UnsafeRow(columns.schema().size());
    row.pointTo(block, Entries.address(position), Entries.length(block, position));
    return row;
  }

  private Index index() {
    Index built = index;
    return built != null ? built : buildIndex();
  }

  private synchronized Index buildIndex() {
    Index built = index;
    if (built != null) {
      return built;
    }
    var columns = DimensionRow.Columns.of((StructType) DataType.fromJson(schemaJson));
    long[] slots = new long[capacity()];
    for (int number = 0; number < blocks.length; number++) {
      byte[] block = blocks[number];
      for (int at = 0; at < block.length; at = Entries.next(block, at)) {
        UTF8String key = row(block, at, columns).getUTF8String(RowDecoder.KEY);
        int hash = DistinctKeys.hash(block, key.getBaseOffset(), key.numBytes());
        int slot = home(hash, slots);
        while (slots[slot] != 0) {
          slot = after(slot, slots);
        }
        slots[slot] = tag(hash) | ((long) number << POSITION_BITS) | (at + 1);
      }
    }
    DistinctKeys missed = new DistinctKeys();
    Arrays.stream(misses).forEach(missed::addAll);
    built = new Index(slots, columns, missed);
    index = built;
    return built;
  }

  private int capacity() {
    return size + size / 2 + 1;
  }

  /** Takes the hash's high bits, leaving the low ones for the tag. */
  private static int home(int hash, long[] slots) {
    return (int) (Integer.toUnsignedLong(hash) * slots.length >>> 32);
  }

  private static int after(int slot, long[] slots) {
    return slot + 1 == slots.length ? 0 : slot + 1;
  }

  private static long tag(int hash) {
    return (long) hash << (POSITION_BITS + BLOCK_BITS);
  }
}
