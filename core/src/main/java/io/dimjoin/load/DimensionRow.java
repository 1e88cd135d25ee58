package io.dimjoin.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimjoin.Dimension;
import io.dimjoin.internal.packed.PackedEntries;
import io.dimjoin.internal.source.RowLayout;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.bitset.BitSetMethods;
import org.jspecify.annotations.Nullable;

/** One row of a {@link DimensionMap}. A value is decoded only when it is asked for. */
public final class DimensionRow {
  /** What all rows of a map share. */
  static final class Columns {
    private static final int FIELDS_COMPARED_BY_REFERENCE = 12;

    private final String[] names;
    private final DataType[] types;
    private final int firstSlot;

    private final Map<String, Integer> positions = new LinkedHashMap<>();

    Columns(StructType schema) {
      this.names = Arrays.stream(schema.fieldNames()).map(String::intern).toArray(String[]::new);
      this.types =
          Arrays.stream(schema.fields()).map(StructField::dataType).toArray(DataType[]::new);

      this.firstSlot = UnsafeRow.calculateBitSetWidthInBytes(names.length);
      for (int field = RowLayout.FIRST_CELL; field < names.length; field++) {
        positions.put(names[field], field);
      }
    }

    /** Callers name columns with literals, so comparing references to interned names is fastest. */
    @SuppressWarnings("ReferenceEquality")
    int field(String name) {
      for (int field = RowLayout.FIRST_CELL;
          field < Math.min(names.length, FIELDS_COMPARED_BY_REFERENCE);
          field++) {
        if (names[field] == name) {
          return field;
        }
      }
      Integer field = positions.get(name);
      if (field == null) {
        throw new IllegalArgumentException(
            "No column '%s' was loaded, only %s".formatted(name, positions.keySet()));
      }
      return field;
    }
  }

  private final byte[] block;
  private final int position;
  private final Columns columns;

  DimensionRow(byte[] block, int position, Columns columns) {
    this.block = block;
    this.position = position;
    this.columns = columns;
  }

  /** The value as Spark's {@code Row.get} would give it. */
  public @Nullable Object get(String column) {
    int field = columns.field(column);
    UnsafeRow row = row();
    if (row.isNullAt(field)) {
      return null;
    }
    DataType type = columns.types[field];
    if (type instanceof StringType) {
      return getString(column);
    }
    Object value = row.get(field, type);
    return value instanceof Number && type instanceof NumericType
        ? value
        : CatalystTypeConverters.convertToScala(value, type);
  }

  public @Nullable String getString(String column) {
    int field = columns.field(column);
    if (!(columns.types[field] instanceof StringType) || isNull(field)) {
      return (String) get(column);
    }
    long offsetAndSize = slot(field);
    int start = (int) (PackedEntries.address(position) - Platform.BYTE_ARRAY_OFFSET);
    return new String(block, start + (int) (offsetAndSize >> 32), (int) offsetAndSize, UTF_8);
  }

  /** The value of a map column, such as a whole family. */
  public <K, V> @Nullable Map<K, V> getMap(String column) {
    Object value = get(column);
    return value == null ? null : RowFactory.create(value).getJavaMap(0);
  }

  /** The value of a column of any whole-number type. */
  public @Nullable Long getLong(String column) {
    int field = columns.field(column);
    if (columns.types[field] instanceof LongType && !isNull(field)) {
      return slot(field);
    }
    Object value = get(column);
    // Throws for a value that would be cut.
    return value == null
        ? null
        : value instanceof Integer number
            ? Long.valueOf(number)
            : Long.valueOf(new BigDecimal(((Number) value).toString()).longValueExact());
  }

  void refuseBadCells(Dimension.OnBadCell rule) {
    if (!isNull(RowLayout.BAD)) {
      RowLayout.refuseBadCells(rule, row(), RowLayout.BAD);
    }
  }

  private boolean isNull(int field) {
    return BitSetMethods.isSet(block, PackedEntries.address(position), field);
  }

  /** A field of the unsafe row's fixed part. The common types are read so, without any object. */
  private long slot(int field) {
    return Platform.getLong(
        block, PackedEntries.address(position) + columns.firstSlot + (long) Long.BYTES * field);
  }

  private UnsafeRow row() {
    return PackedEntries.row(block, position, columns.types.length);
  }
}
