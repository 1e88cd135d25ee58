package io.dimjoin.jobs;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.LongBinaryOperator;

/**
 * The counts of a unit, or of some of its partitions, that the loss checks compare. It is stored in
 * records and reports, so it holds only counts.
 *
 * @param rows the fact rows that pass {@code fact.where}
 * @param joins by their names
 */
public record Figures(long rows, long rowsWritten, Map<String, Join> joins)
    implements Serializable {

  /**
   * One join's figures. Key counts are of distinct keys: exact up to 1,023, and estimates above.
   *
   * @param rows those that reach the join
   * @param keysWithCell by the name of each selected column of the dimension
   */
  public record Join(
      long rows,
      long rowsWithKey,
      long rowsMatched,
      long keys,
      long keysFound,
      Map<String, Long> keysWithCell)
      implements Serializable {

    public Join {
      keysWithCell = Collections.unmodifiableMap(new LinkedHashMap<>(keysWithCell));
    }

    private Join combine(Join other, LongBinaryOperator onRows, LongBinaryOperator onKeys) {
      return new Join(
          onRows.applyAsLong(rows, other.rows),
          onRows.applyAsLong(rowsWithKey, other.rowsWithKey),
          onRows.applyAsLong(rowsMatched, other.rowsMatched),
          onKeys.applyAsLong(keys, other.keys),
          onKeys.applyAsLong(keysFound, other.keysFound),
          combineByName(keysWithCell, other.keysWithCell, onKeys::applyAsLong));
    }
  }

  public Figures {
    joins = Collections.unmodifiableMap(new LinkedHashMap<>(joins));
  }

  public Join join(String name) {
    return requireNonNull(joins.get(name), name);
  }

  /**
   * Combines each figure with the same one of {@code other}. The result has the joins and cells of
   * these figures; those that {@code other} lacks stay as they are.
   */
  public Figures combine(Figures other, LongBinaryOperator onRows, LongBinaryOperator onKeys) {
    return new Figures(
        onRows.applyAsLong(rows, other.rows),
        onRows.applyAsLong(rowsWritten, other.rowsWritten),
        combineByName(joins, other.joins, (own, same) -> own.combine(same, onRows, onKeys)));
  }

  private static <T> Map<String, T> combineByName(
      Map<String, T> own, Map<String, T> other, BinaryOperator<T> operator) {
    Map<String, T> combined = new LinkedHashMap<>(own);
    other.forEach(
        (name, value) -> combined.computeIfPresent(name, (key, old) -> operator.apply(old, value)));
    return combined;
  }
}
