package io.dimjoin.internal.hbase;

import io.dimjoin.DimensionColumn;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Builds the messages about one row's bad cells. */
final class BadCellMessages {
  private static final int SHOWN_VALUE_BYTES = 64;
  private static final int SHOWN_NAME_BYTES = 256;

  private final String table;
  private final List<UTF8String> messages = new ArrayList<>();

  BadCellMessages(String table) {
    this.table = table;
  }

  void value(DimensionColumn column, Cell cell, String type, BadValueException fault) {
    String value = quote(CellUtil.cloneValue(cell), SHOWN_VALUE_BYTES);
    add(column, cell, "cell " + name(cell) + " holds " + value + ", which", type, fault);
  }

  void qualifier(DimensionColumn column, Cell cell, String type, BadValueException fault) {
    add(column, cell, "the qualifier of cell " + name(cell), type + " key", fault);
  }

  void rowKey(DimensionColumn column, Cell cell, String type, BadValueException fault) {
    add(column, cell, "the row key", type, fault);
  }

  void timestamp(DimensionColumn column, Cell cell, BadValueException fault) {
    String what = "the time " + cell.getTimestamp() + " of cell " + name(cell);
    add(column, cell, what, "timestamp", fault);
  }

  void lost(DimensionColumn column, Cell cell) {
    add(
        column,
        cell,
        "cell " + name(cell),
        "it was then",
        new BadValueException(
            "a version from before as-of, but all that its family keeps are newer"));
  }

  /** The messages since the last call, or null for none. */
  @Nullable ArrayData take() {
    if (messages.isEmpty()) {
      return null;
    }
    ArrayData taken = new GenericArrayData(messages.toArray());
    messages.clear();
    return taken;
  }

  private void add(
      DimensionColumn column, Cell cell, String what, String type, BadValueException fault) {
    String row = quote(CellUtil.cloneRow(cell), SHOWN_NAME_BYTES);
    messages.add(
        UTF8String.fromString(
            "Table %s, row %s, column %s: %s cannot be read as %s (expected %s)."
                .formatted(table, row, column.name(), what, type, fault.getMessage())));
  }

  private static String name(Cell cell) {
    return show(CellUtil.cloneFamily(cell), SHOWN_NAME_BYTES)
        + ":"
        + show(CellUtil.cloneQualifier(cell), SHOWN_NAME_BYTES);
  }

  private static String quote(byte[] bytes, int limit) {
    return "'" + show(bytes, limit) + "'";
  }

  private static String show(byte[] bytes, int limit) {
    return bytes.length <= limit
        ? Bytes.toStringBinary(bytes)
        : Bytes.toStringBinary(bytes, 0, limit) + "... (" + bytes.length + " bytes)";
  }
}
