package io.dimjoin.internal.source;

import static org.apache.spark.sql.functions.udf;
import static org.apache.spark.sql.functions.when;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import java.util.BitSet;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * The layout of a found row in the library, jobs and SQL, and the rule for bad cells. A source
 * makes a bad cell null and lists it in the row. It becomes an error only when the row is used.
 */
public final class RowLayout {
  /** The raw row key. */
  public static final int KEY = 0;

  /** {@link BitSet#toByteArray} of the selected columns that have no cell; null when all have. */
  public static final int ABSENT = 1;

  /** One message for each bad cell; null when there is none. */
  public static final int BAD = 2;

  /** The first selected column. */
  public static final int FIRST_CELL = 3;

  private RowLayout() {}

  /** The three fields named by this class's constants, then the columns. */
  public static StructType schema(List<DimensionColumn> selected) {
    StructType schema =
        new StructType()
            .add("_key", DataTypes.BinaryType, false)
            .add("_absent", DataTypes.BinaryType)
            .add("_bad", DataTypes.createArrayType(DataTypes.StringType));
    for (DimensionColumn column : selected) {
      schema = schema.add(column.name(), type(column));
    }
    return schema;
  }

  /** The type of a column's decoded values, in which char is string. */
  public static DataType type(DimensionColumn column) {
    return CharVarcharUtils.replaceCharVarcharWithString(column.type()).asNullable();
  }

  /**
   * Fails if a row lists a bad cell, unless bad cells are read as null.
   *
   * @param field the position of {@link #BAD} in this row
   */
  public static void refuseBadCells(Dimension.OnBadCell rule, InternalRow row, int field) {
    if (rule == Dimension.OnBadCell.FAIL && !row.isNullAt(field)) {
      throw refusal(row.getArray(field).getUTF8String(0).toString());
    }
  }

  /** The same rule in a query: a value whose evaluation fails if its row lists a bad cell. */
  public static Column unlessBadCell(
      Dimension.OnBadCell rule, Column badCells, Column value, DataType type) {
    if (rule != Dimension.OnBadCell.FAIL) {
      return value;
    }
    UDF1<String, Object> refuse =
        message -> {
          throw refusal(message);
        };
    return when(badCells.isNull(), value).otherwise(udf(refuse, type).apply(badCells.getItem(0)));
  }

  private static DimjoinException refusal(String badCell) {
    return DimjoinException.dataRefused(
        badCell + " Correct the cell or the column, or set on-bad-cell to as-null.");
  }
}
