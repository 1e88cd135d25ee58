package io.dimjoin.internal.hbase;

import io.dimjoin.CellAddress;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.Encoding;
import java.util.Locale;
import java.util.Objects;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.jspecify.annotations.Nullable;

/** Makes one column's value from the cell or cells that it was found in. */
@FunctionalInterface
interface ColumnDecoder {

  /**
   * Decodes the cells from {@code from} up to {@code to}. Only a family may be given none. The row
   * key is given any cell of its row, and the timestamp the newest.
   */
  @Nullable Object decode(Cell[] cells, int from, int to, BadCellMessages bad);

  /**
   * @throws DimjoinException if the column's address, type and encoding do not go together
   */
  static ColumnDecoder of(DimensionColumn column, ValueDecoders decoders) {
    try {
      if (column.cell() instanceof CellAddress.Family family) {
        return family(column, family, decoders);
      }
      if (column.cell() instanceof CellAddress.Timestamp) {
        return timestamp(column);
      }
      return column.cell() instanceof CellAddress.RowKey
          ? rowKey(column, decoders)
          : single(column, column.type(), decoders);
    } catch (DimjoinException e) {
      throw DimjoinException.invalid(
          "Column '%s' (%s): %s".formatted(column.name(), column.cell(), e.getMessage()));
    }
  }

  private static ColumnDecoder single(
      DimensionColumn column, DataType valueType, ValueDecoders decoders) {
    boolean isEntry = !(column.cell() instanceof CellAddress.Cell);
    int level = isEntry ? ValueDecoders.FAMILY_VALUE_LEVEL : 0;
    ValueDecoder decoder = decoders.value(valueType, column.encoding(), level);
    String type = describe(valueType, column.encoding());
    return (cells, from, to, bad) -> {
      Cell cell = cells[from];
      int length = cell.getValueLength();
      try {
        return isEntry && length == 0
            ? null
            : decoder.decode(cell.getValueArray(), cell.getValueOffset(), length);
      } catch (BadValueException e) {
        bad.value(column, cell, type, e);
        return null;
      }
    };
  }

  private static ColumnDecoder rowKey(DimensionColumn column, ValueDecoders decoders) {
    ValueDecoder decoder = decoders.key(column.type(), column.encoding(), 0);
    String type = describe(column.type(), column.encoding());
    return (cells, from, to, bad) -> {
      Cell cell = cells[from];
      try {
        return decoder.decode(cell.getRowArray(), cell.getRowOffset(), cell.getRowLength());
      } catch (BadValueException e) {
        bad.rowKey(column, cell, type, e);
        return null;
      }
    };
  }

  private static ColumnDecoder timestamp(DimensionColumn column) {
    if (DataTypes.LongType.equals(column.type())) {
      return (cells, from, to, bad) -> cells[from].getTimestamp();
    }
    if (!DataTypes.TimestampType.equals(column.type())) {
      throw DimjoinException.invalid(
          "a cell's time is a bigint of milliseconds or a timestamp, not %s."
              .formatted(column.type().catalogString()));
    }
    return (cells, from, to, bad) -> {
      try {
        return CatalystValues.micros(cells[from].getTimestamp());
      } catch (BadValueException e) {
        bad.timestamp(column, cells[from], e);
        return null;
      }
    };
  }

  private static ColumnDecoder family(
      DimensionColumn column, CellAddress.Family family, ValueDecoders decoders) {
    if (!(column.type() instanceof MapType map)) {
      throw DimjoinException.invalid(
          "a family or prefix is read as a map, not as %s. Use a type such as map<string,%1$s>, or name one cell as family:qualifier."
              .formatted(column.type().catalogString()));
    }
    ValueDecoder keys = decoders.key(ValueDecoders.keyType(map), column.keyEncoding(), 0);
    String keyType = describe(map.keyType(), column.keyEncoding());
    boolean distinct = decoders.isUtf8() && DataTypes.StringType.equals(map.keyType());
    int hidden = family.hidesPrefix() ? family.prefix().length() : 0;
    ColumnDecoder values = single(column, map.valueType(), decoders);
    return (cells, from, to, bad) -> {
      MapBuilder entries = new MapBuilder();
      for (int i = from; i < to; i++) {
        Cell cell = cells[i];
        boolean olderVersion = i > from && CellUtil.matchingQualifier(cell, cells[i - 1]);
        if (olderVersion || cell.getValueLength() == 0) {
          continue;
        }
        try {
          Object key =
              keys.decode(
                  cell.getQualifierArray(),
                  cell.getQualifierOffset() + hidden,
                  cell.getQualifierLength() - hidden);
          Object value = values.decode(cells, i, i + 1, bad);
          if (distinct) {
            entries.putDistinct(Objects.requireNonNull(key), value);
          } else {
            entries.put(key, value);
          }
        } catch (BadValueException e) {
          bad.qualifier(column, cell, keyType, e);
        }
      }
      return entries.build();
    };
  }

  private static String describe(DataType type, Encoding encoding) {
    return encoding.name().toLowerCase(Locale.ROOT) + " " + type.catalogString();
  }
}
