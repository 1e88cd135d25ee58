package io.dimjoin.load;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.cell.RowDecoder;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.KnownSizeEstimation;
import org.jspecify.annotations.Nullable;

/**
 * A dimension's found rows by row key, for use in your own tasks. It is a few large arrays, so it
 * is small and quick under Kryo and Java serialization alike. Immutable and thread-safe.
 */
public final class DimensionMap implements Serializable, KnownSizeEstimation {
  private static final long serialVersionUID = 1L;
  private static final int KEYS_AT_ONCE = 64;

  private final String schemaJson;
  private final boolean failsOnBadCell;
  private final byte[][] blocks;
  private final byte[][] misses;
  private final int size;

  // Built where they are first needed: a broadcast() join asks for neither.
  private transient volatile @Nullable Index index;
  private transient @Nullable DistinctKeys missed;

  private record Index(RowIndex rows, DimensionRow.Columns columns) {}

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
    return checked(bytes == null ? null : find(bytes));
  }

  /** What {@link #get} gives for each key, in order. A large map answers much faster this way. */
  public List<@Nullable DimensionRow> getAll(List<?> keys) {
    List<@Nullable DimensionRow> rows = new ArrayList<>(keys.size());
    Iterator<?> next = keys.iterator();
    while (next.hasNext()) {
      byte[] @Nullable [] some = new byte[Math.min(KEYS_AT_ONCE, keys.size() - rows.size())][];
      for (int i = 0; i < some.length; i++) {
        some[i] = RowKeys.bytes(next.next());
      }
      for (UnsafeRow row : index().rows().findAll(some)) {
        rows.add(checked(row));
      }
    }
    return rows;
  }

  private @Nullable DimensionRow checked(@Nullable UnsafeRow row) {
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
    return bytes(blocks) + bytes(misses) + RowIndex.bytesFor(size);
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
    return find(key) != null || missed().contains(key);
  }

  /** Copies a known key's row, or else notes the miss, and says which. */
  boolean copy(byte[] key, Entries rows, Entries notFound) {
    UnsafeRow row = find(key);
    if (row == null) {
      notFound.add(key);
    } else {
      rows.add(row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
    }
    return row != null;
  }

  private @Nullable UnsafeRow find(byte[] key) {
    return index().rows().find(key);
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
    built = new Index(new RowIndex(blocks, size, columns.schema().size()), columns);
    index = built;
    return built;
  }

  private synchronized DistinctKeys missed() {
    DistinctKeys keys = missed;
    if (keys == null) {
      keys = new DistinctKeys();
      Arrays.stream(misses).forEach(keys::addAll);
      missed = keys;
    }
    return keys;
  }
}
