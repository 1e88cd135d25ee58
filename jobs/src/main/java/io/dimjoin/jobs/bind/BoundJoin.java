package io.dimjoin.jobs.bind;

import io.dimjoin.DimensionColumn;
import io.dimjoin.jobs.config.JoinSpec;
import java.util.List;

/**
 * A join whose names have all been tied to columns.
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

  /** The flat row's name for a result, which a dropped fact column's cannot clash with. */
  public static String resultColumn(String result) {
    return cellColumn("select", result);
  }
}
