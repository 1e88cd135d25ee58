package io.dimjoin.jobs.analysis;

import io.dimjoin.DimensionColumn;
import io.dimjoin.jobs.config.Job.LocatedText;
import io.dimjoin.jobs.config.JoinSpec;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A job whose names and types are resolved.
 *
 * @param keptColumns the fact's data columns that reach the output, in the fact's order and letter
 *     case
 * @param keyTypes one for each join
 * @param results the columns that the joins add
 * @param randomResults those of them that are not deterministic, or read one that is not
 */
public record BoundJob(
    List<String> keptColumns,
    @Nullable BoundSql where,
    List<BoundJoin> joins,
    List<DataType> keyTypes,
    StructType results,
    Set<String> randomResults) {

  /** The fact columns that any expression reads. */
  public Set<String> usedColumns() {
    Set<String> used = new LinkedHashSet<>(where == null ? Set.of() : where.factColumns());
    for (BoundJoin join : joins) {
      join.reads().forEach(read -> used.addAll(read.factColumns()));
      join.results().forEach(result -> used.addAll(result.value().factColumns()));
    }
    return used;
  }

  /** How many cells each join selects. */
  public List<Integer> cellCounts() {
    return joins.stream().map(join -> join.cells().size()).toList();
  }

  /**
   * A join whose names are resolved.
   *
   * @param cells the dimension's columns and map entries that any expression of the job reads
   * @param usesRawRowKey whether one reads {@code row_key} although no declared column has that
   *     name
   */
  public record BoundJoin(
      JoinSpec spec,
      List<DimensionColumn> cells,
      boolean usesRawRowKey,
      BoundSql key,
      @Nullable BoundSql asOf,
      List<Result> results) {

    /** What decides which row a fact finds: the key, and the instant if there is one. */
    public List<BoundSql> reads() {
      return asOf == null ? List.of(key) : List.of(key, asOf);
    }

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

  /**
   * A Spark SQL expression over one flat row, in which a fact column has its own name and
   * everything else has a name from {@link BoundJoin#cellColumn} or {@link BoundJoin#resultColumn}.
   *
   * @param sql with no alias
   * @param factColumns those it reads itself, partition columns included, in the fact's letter case
   * @param joinColumns the cells and results that it reads itself, by their flat names
   * @param joins the positions of the joins whose cells or results it reads itself
   */
  public record BoundSql(
      String sql,
      LocatedText source,
      Set<String> factColumns,
      Set<String> joinColumns,
      Set<Integer> joins) {}
}
