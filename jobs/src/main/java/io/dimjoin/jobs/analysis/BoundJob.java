package io.dimjoin.jobs.analysis;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A job whose names and types are resolved.
 *
 * @param keptColumns the fact's data columns that reach the output, in the fact's order and
 *     spelling
 * @param keyTypes one for each join
 * @param results the columns that the joins add
 */
public record BoundJob(
    List<String> keptColumns,
    @Nullable BoundSql where,
    List<BoundJoin> joins,
    List<DataType> keyTypes,
    StructType results) {

  /** The fact columns that any expression reads. */
  public Set<String> usedColumns() {
    Set<String> used = new LinkedHashSet<>(where == null ? Set.of() : where.factColumns());
    for (BoundJoin join : joins) {
      used.addAll(join.key().factColumns());
      join.results().forEach(result -> used.addAll(result.value().factColumns()));
    }
    return used;
  }

  /** How many cells each join selects. */
  public List<Integer> cellCounts() {
    return joins.stream().map(join -> join.cells().size()).toList();
  }
}
