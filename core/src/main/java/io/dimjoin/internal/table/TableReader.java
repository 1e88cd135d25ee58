package io.dimjoin.internal.table;

import static io.dimjoin.internal.table.TableSource.BAD_VALID_FROM;
import static io.dimjoin.internal.table.TableSource.FIRST_CELL;
import static io.dimjoin.internal.table.TableSource.KEY;
import static io.dimjoin.internal.table.TableSource.VALID_FROM;
import static java.util.Objects.requireNonNull;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.internal.source.DimensionSource;
import io.dimjoin.internal.source.RowLayout;
import io.dimjoin.internal.source.Versions;
import java.io.Serializable;
import java.time.Instant;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.hbase.thirdparty.com.google.common.collect.Iterators;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Answers one range of keys from the scanned rows that were sent to its task. */
final class TableReader implements DimensionSource.Reader {
  /**
   * What is asked for.
   *
   * @param allVersions whether a key's row holds its {@link Versions}, and not just the newest
   */
  record Shape(Dimension dimension, List<DimensionColumn> cells, boolean allVersions)
      implements Serializable {}

  private final Shape shape;
  private final DataType[] types;
  private final boolean hasVersions;

  /** The rows of each wanted key, by the microsecond from which they are valid. */
  private final Map<UTF8String, NavigableMap<Long, InternalRow>> found = new HashMap<>();

  /**
   * @param blocks all the rows of these keys, and a few of other keys
   */
  TableReader(Shape shape, List<byte[]> keys, Iterator<byte[][]> blocks) {
    this.shape = shape;
    this.types = shape.cells().stream().map(RowLayout::type).toArray(DataType[]::new);
    this.hasVersions = ((SparkTable) shape.dimension().store()).validFrom() != null;
    keys.forEach(key -> found.put(UTF8String.fromBytes(key), new TreeMap<>()));
    Instant asOf = shape.dimension().asOf();
    long before = asOf == null ? Long.MAX_VALUE : DateTimeUtils.instantToMicros(asOf);
    while (blocks.hasNext()) {
      for (byte[] bytes : blocks.next()) {
        add(row(bytes, FIRST_CELL + types.length), before);
      }
    }
  }

  static InternalRow row(byte[] bytes, int width) {
    UnsafeRow row = new UnsafeRow(width);
    row.pointTo(bytes, bytes.length);
    return row;
  }

  private void add(InternalRow row, long before) {
    NavigableMap<Long, InternalRow> versions = found.get(row.getUTF8String(KEY));
    if (versions == null) {
      return;
    }
    if (!row.isNullAt(BAD_VALID_FROM)) {
      throw refusal(
          "has a valid-from that is not a time such as 2018-03-03 14:30:00. Correct the row, or give valid-from the format, as in \"to_timestamp(changed_at, 'dd/MM/yyyy')\".",
          row,
          ", valid-from '" + row.getUTF8String(BAD_VALID_FROM) + "'");
    }
    // As in SQL, a null valid-from is before no instant.
    if (hasVersions && (row.isNullAt(VALID_FROM) || row.getLong(VALID_FROM) >= before)) {
      return;
    }
    long from = hasVersions ? row.getLong(VALID_FROM) : 0;
    if (versions.put(from, row) != null) {
      throw hasVersions
          ? refusal(
              "has two rows with the same key and valid-from. Remove one.",
              row,
              ", valid-from " + DateTimeUtils.microsToInstant(from))
          : refusal(
              "has two rows with the same key. Remove one, add a column to the key, or set valid-from if they are versions.",
              row,
              "");
    }
  }

  private DimjoinException refusal(String problem, InternalRow row, String detail) {
    return DimjoinException.dataRefused("Table '" + shape.dimension().table() + "' " + problem)
        .withSample("  key '" + row.getUTF8String(KEY) + "'" + detail);
  }

  @Override
  public Iterator<Optional<InternalRow>> readSome(List<byte[]> keys) {
    return Iterators.transform(keys.iterator(), this::answer);
  }

  private Optional<InternalRow> answer(byte[] key) {
    NavigableMap<Long, InternalRow> rows = requireNonNull(found.remove(UTF8String.fromBytes(key)));
    if (rows.isEmpty()) {
      return Optional.empty();
    }
    if (!shape.allVersions()) {
      return Optional.of(laidOut(key, rows.lastEntry().getValue()));
    }
    rows.replaceAll((from, row) -> laidOut(null, row));
    return Optional.of(Versions.row(key, rows));
  }

  /** A null value counts as an absent cell, so the checks on cells apply to a table too. */
  private InternalRow laidOut(byte @Nullable [] key, InternalRow scanned) {
    @Nullable Object[] fields = new Object[RowLayout.FIRST_CELL + types.length];
    BitSet absent = new BitSet();
    for (int cell = 0; cell < types.length; cell++) {
      if (scanned.isNullAt(FIRST_CELL + cell)) {
        absent.set(cell);
      } else {
        fields[RowLayout.FIRST_CELL + cell] = scanned.get(FIRST_CELL + cell, types[cell]);
      }
    }
    fields[RowLayout.KEY] = key;
    fields[RowLayout.ABSENT] = absent.isEmpty() ? null : absent.toByteArray();
    return new GenericInternalRow(fields);
  }
}
