package io.dimjoin.jobs.bind;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A job whose names have all been tied to columns.
 *
 * @param keptColumns the fact's data columns that reach the output, in the fact's order and
 *     spelling
 */
public record BoundJob(List<String> keptColumns, @Nullable BoundSql where, List<BoundJoin> joins) {
  /** How many cells each join selects. */
  public List<Integer> cellCounts() {
    return joins.stream().map(join -> join.cells().size()).toList();
  }
}
