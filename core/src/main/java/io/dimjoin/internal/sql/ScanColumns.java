package io.dimjoin.internal.sql;

import io.dimjoin.CellAddress;
import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.Encoding;
import io.dimjoin.internal.source.RowLayout;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.ArrayBasedMapData;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * The columns that a query uses.
 *
 * @param entries for a map of which the query only takes literal keys, those keys
 */
record ScanColumns(
    Dimension dimension, List<DimensionColumn> columns, Map<String, List<String>> entries)
    implements Serializable {

  static ScanColumns of(Dimension dimension, List<DimensionColumn> columns) {
    return new ScanColumns(dimension, List.copyOf(columns), Map.of());
  }

  /** The same, with a map cut down to some keys where each of them names one cell. */
  ScanColumns narrow(int position, Collection<String> keys) {
    DimensionColumn map = columns.get(position);
    if (keys.isEmpty()
        || !keys.stream().allMatch(key -> map.entry(key, dimension.text()).isPresent())) {
      return this;
    }
    Map<String, List<String>> narrowed = new HashMap<>(entries);
    narrowed.put(map.name(), keys.stream().sorted().toList());
    return new ScanColumns(dimension, columns, Map.copyOf(narrowed));
  }

  StructType schema() {
    StructType schema = new StructType();
    for (DimensionColumn column : columns) {
      schema = schema.add(column.name(), RowLayout.type(column));
    }
    return schema;
  }

  /** What is asked of HBase and decoded. */
  List<DimensionColumn> fetched() {
    return columns.stream()
        .flatMap(
            column -> {
              List<String> keys = entries.get(column.name());
              return keys == null
                  ? Stream.of(
                      isRawKey(column)
                          ? column.withEncoding(Encoding.BINARY).withType(DataTypes.BinaryType)
                          : column)
                  : keys.stream().map(key -> column.entry(key, dimension.text()).orElseThrow());
            })
        .toList();
  }

  /**
   * A table's string key is its bytes, text or not: queries compare it with salted and binary keys.
   */
  private boolean isRawKey(DimensionColumn column) {
    return column.cell() instanceof CellAddress.RowKey
        && DataTypes.StringType.equals(column.type())
        && dimension.text().isUtf8();
  }

  /** Turns decoded rows into rows of {@link #schema}. The next call overwrites the result. */
  UnaryOperator<InternalRow> shaper() {
    StructField[] decoded = RowLayout.schema(fetched()).fields();
    List<@Nullable List<UTF8String>> keys = new ArrayList<>();
    for (DimensionColumn column : columns) {
      List<String> names = entries.get(column.name());
      keys.add(names == null ? null : names.stream().map(UTF8String::fromString).toList());
    }
    List<Boolean> rawKeys = columns.stream().map(this::isRawKey).toList();
    InternalRow shaped = new GenericInternalRow(columns.size());
    return row -> {
      int at = RowLayout.FIRST_CELL;
      for (int i = 0; i < keys.size(); i++) {
        List<UTF8String> names = keys.get(i);
        if (rawKeys.get(i)) {
          shaped.update(i, UTF8String.fromBytes(row.getBinary(at++)));
        } else if (names == null) {
          shaped.update(i, row.get(at, decoded[at++].dataType()));
        } else {
          Object[] values = new Object[names.size()];
          for (int entry = 0; entry < values.length; entry++) {
            values[entry] = row.get(at, decoded[at++].dataType());
          }
          shaped.update(
              i,
              new ArrayBasedMapData(
                  new GenericArrayData(names.toArray()), new GenericArrayData(values)));
        }
      }
      return shaped;
    };
  }

  @Override
  public String toString() {
    return fetched().stream().map(column -> column.cell().toString()).toList().toString();
  }
}
