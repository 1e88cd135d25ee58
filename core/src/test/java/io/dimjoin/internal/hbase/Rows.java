package io.dimjoin.internal.hbase;

import io.dimjoin.ByteString;
import io.dimjoin.CellAddress;
import io.dimjoin.internal.source.RowLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellComparator;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.client.Result;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.unsafe.types.UTF8String;

/** Builds HBase rows, and turns Catalyst values into ones that compare and print. */
final class Rows {
  static final long TIME = 1329959754000L;

  private Rows() {}

  /** All three texts may hold {@code \xNN}. */
  static Cell cell(String row, String address, long time, String value) {
    CellAddress.Cell cell = (CellAddress.Cell) CellAddress.parse(address);
    return new KeyValue(
        ByteString.parse(row).toBytes(),
        cell.family().toBytes(),
        cell.qualifier().toBytes(),
        time,
        ByteString.parse(value).toBytes());
  }

  static Result result(Cell... cells) {
    return Result.create(Arrays.stream(cells).sorted(CellComparator.getInstance()).toList());
  }

  /** The row {@code r1}, from addresses and values in turn. */
  static Result row(String... cells) {
    Cell[] built = new Cell[cells.length / 2];
    Arrays.setAll(built, i -> cell("r1", cells[2 * i], TIME, cells[2 * i + 1]));
    return result(built);
  }

  static List<?> values(InternalRow row) {
    List<?> all = (List<?>) plain(row);
    return all.subList(RowLayout.FIRST_CELL, all.size());
  }

  static List<String> bad(InternalRow row) {
    return row.isNullAt(RowLayout.BAD)
        ? List.of()
        : Arrays.stream(row.getArray(RowLayout.BAD).array()).map(Object::toString).toList();
  }

  static Object plain(Object value) {
    if (value instanceof UTF8String text) {
      return text.toString();
    }
    if (value instanceof byte[] bytes) {
      return ByteString.copyOf(bytes);
    }
    if (value instanceof Decimal decimal) {
      return decimal.toJavaBigDecimal();
    }
    if (value instanceof ArrayData array) {
      return Arrays.stream(array.array()).map(Rows::plain).toList();
    }
    if (value instanceof MapData map) {
      Map<Object, Object> entries = new LinkedHashMap<>();
      for (int i = 0; i < map.numElements(); i++) {
        entries.put(plain(map.keyArray().array()[i]), plain(map.valueArray().array()[i]));
      }
      return entries;
    }
    if (value instanceof InternalRow row) {
      List<Object> fields = new ArrayList<>();
      for (int i = 0; i < row.numFields(); i++) {
        fields.add(plain(row.get(i, DataTypes.NullType)));
      }
      return fields;
    }
    return value;
  }
}
