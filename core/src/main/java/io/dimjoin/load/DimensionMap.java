package io.dimjoin.load;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.internal.packed.DistinctKeys;
import io.dimjoin.internal.packed.PackedEntries;
import io.dimjoin.internal.source.RowKeys;
import java.io.Serializable;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.KnownSizeEstimation;
import org.jspecify.annotations.Nullable;

/**
 * A dimension's found rows by row key, for use in your own tasks. It is a few large arrays, so it
 * is small and quick under Kryo and Java serialization alike. Immutable and thread-safe.
 */
@SuppressWarnings("InvalidBlockTag") // Error Prone does not know the standard tag "hidden".
public final class DimensionMap implements Serializable, KnownSizeEstimation {
  private static final long serialVersionUID = 1L;
  private static final int KEYS_AT_ONCE = 64;

  private final String schemaJson;
  private final Dimension.OnBadCell onBadCell;
  private final String charsetName;
  private final byte[][] blocks;
  private final byte[][] misses;
  private final int size;

  // Built on first use, because a broadcast() join needs neither.
  private transient volatile @Nullable Index index;
  private transient @Nullable DistinctKeys missed;

  private record Index(RowIndex rows, DimensionRow.Columns columns, Charset charset) {}

  DimensionMap(StructType schema, Dimension dimension, byte[][] blocks, byte[][] misses, int size) {
    this.schemaJson = schema.json();
    this.charsetName = dimension.text().charsetName();
    this.onBadCell = dimension.onBadCell();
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
    Index index = index();
    byte[] bytes = RowKeys.bytes(key, index.charset());
    return bytes == null ? null : row(index, index.rows().find(bytes));
  }

  /** What {@link #get} gives for each key, in order. A large map answers much faster this way. */
  public List<@Nullable DimensionRow> getAll(List<?> keys) {
    List<@Nullable DimensionRow> rows = new ArrayList<>(keys.size());
    Index index = index();
    Iterator<?> next = keys.iterator();
    while (next.hasNext()) {
      byte[] @Nullable [] some = new byte[Math.min(KEYS_AT_ONCE, keys.size() - rows.size())][];
      for (int i = 0; i < some.length; i++) {
        some[i] = RowKeys.bytes(next.next(), index.charset());
      }
      for (long address : index.rows().findAll(some)) {
        rows.add(row(index, address));
      }
    }
    return rows;
  }

  private @Nullable DimensionRow row(Index index, long address) {
    if (address == RowIndex.NONE) {
      return null;
    }
    DimensionRow row =
        new DimensionRow(index.rows().block(address), RowIndex.position(address), index.columns());
    row.refuseBadCells(onBadCell);
    return row;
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

  /**
   * Whether it has the keys that found no row. It has all of them or none.
   *
   * @hidden
   */
  public boolean hasMisses() {
    return bytes(misses) > 0;
  }

  /**
   * Whether the key was looked up, with or without success.
   *
   * @hidden
   */
  public boolean knows(byte[] key) {
    return index().rows().find(key) != RowIndex.NONE || missed().contains(key);
  }

  /** Copies a known key's row and returns true, or records the miss and returns false. */
  boolean copy(byte[] key, PackedEntries rows, PackedEntries notFound) {
    RowIndex index = index().rows();
    long address = index.find(key);
    if (address == RowIndex.NONE) {
      notFound.add(key);
    } else {
      rows.addFrom(index.block(address), RowIndex.position(address));
    }
    return address != RowIndex.NONE;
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
    StructType schema = (StructType) DataType.fromJson(schemaJson);
    built =
        new Index(
            new RowIndex(blocks, size, schema.size()),
            new DimensionRow.Columns(schema),
            Charset.forName(charsetName));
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
