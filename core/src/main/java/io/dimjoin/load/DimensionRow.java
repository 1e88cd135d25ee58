package io.dimjoin.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimjoin.cell.RowDecoder;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** One row of a {@link DimensionMap}. A value is decoded only when it is asked for. */
public final class DimensionRow {
  /** What all rows of a map share. */
  record Columns(StructType schema, Map<String, Integer> positions) {
    static Columns of(StructType schema) {
      // Callers name columns with literals, which an interned name equals at a glance.
      return new Columns(
          schema,
          IntStream.range(RowDecoder.FIRST_CELL, schema.size())
              .boxed()
              .collect(
                  Collectors.toMap(position -> schema.fields()[position].name().intern(), p -> p)));
    }
  }

  private final UnsafeRow row;
  private final Columns columns;

  DimensionRow(UnsafeRow row, Columns columns) {
    this.row = row;
    this.columns = columns;
  }

  /** The value as Spark's {@code Row.get} would give it. */
  public @Nullable Object get(String column) {
    int position = position(column);
    if (row.isNullAt(position)) {
      return null;
    }
    DataType type = type(position);
    if (type instanceof StringType) {
      return string(position);
    }
    Object value = row.get(position, type);
    return value instanceof Number && type instanceof NumericType
        ? value
        : CatalystTypeConverters.convertToScala(value, type);
  }

  public @Nullable String getString(String column) {
    int position = position(column);
    return type(position) instanceof StringType && !row.isNullAt(position)
        ? string(position)
        : (String) get(column);
  }

  /** The value of a map column, such as a whole family. */
  public <K, V> @Nullable Map<K, V> getMap(String column) {
    Object value = get(column);
    return value == null ? null : RowFactory.create(value).getJavaMap(0);
  }

  /** The value of a column of any whole-number type. */
  public @Nullable Long getLong(String column) {
    int position = position(column);
    if (type(position) instanceof LongType && !row.isNullAt(position)) {
      return row.getLong(position);
    }
    Number value = (Number) get(column);
    return value == null ? null : value.longValue();
  }

  private int position(String column) {
    Integer position = columns.positions().get(column);
    if (position == null) {
      throw new IllegalArgumentException(
          "No column '%s' was loaded, only %s".formatted(column, columns.positions().keySet()));
    }
    return position;
  }

  private DataType type(int position) {
    return columns.schema().fields()[position].dataType();
  }

  /** Spark's own conversion would copy the bytes twice. */
  private String string(int position) {
    UTF8String text = row.getUTF8String(position);
    int from = (int) (text.getBaseOffset() - Platform.BYTE_ARRAY_OFFSET);
    return new String((byte[]) text.getBaseObject(), from, text.numBytes(), UTF_8);
  }
}
