package io.dimjoin.jobs.analysis;

import io.dimjoin.DimensionColumn;
import io.dimjoin.jobs.config.JoinSpec;
import java.util.List;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * A join whose names are resolved.
 *
 * @param cells the dimension's columns and map entries that any expression of the job reads
 * @param usesRawRowKey whether one reads {@code row_key} where no declared column has that name
 */
public record BoundJoin(
    JoinSpec spec,
    List<DimensionColumn> cells,
    boolean usesRawRowKey,
    BoundSql key,
    List<Result> results) {

  /** One column that the join adds to the output. */
  public record Result(String name, BoundSql value) {}

  /**
   * The flat row's name for one of a join's cells, or for its {@code row_key}. Spark's messages
   * show it. The space sets it apart from a column of flattened facts, such as {@code device.os}.
   */
  public static String cellColumn(String join, String cell) {
    return join + "." + cell + " ";
  }

  /** The type of a raw {@code row_key}: bytes if the key is, else text. */
  public static DataType rowKeyType(DataType key) {
    return key.equals(DataTypes.BinaryType) ? key : DataTypes.StringType;
  }

  /** The flat row's name for a result, which a dropped fact column's cannot clash with. */
  public static String resultColumn(String result) {
    return cellColumn("select", result);
  }
}
