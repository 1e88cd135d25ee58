package io.dimjoin.jobs;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.function.LongBinaryOperator;

/**
 * The counts of a unit, or of some of its partitions, that the loss checks compare. It is stored in
 * records and reports, so it holds only counts.
 *
 * @param rows the fact rows that pass {@code fact.where}
 * @param rowsWithValue the written rows that are not null, by the name of each added column
 * @param joins by their names. Letter case does not count in any of these names.
 */
public record Figures(
    long rows, long rowsWritten, Map<String, Long> rowsWithValue, Map<String, Join> joins)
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
      keysWithCell = byName(keysWithCell);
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
    rowsWithValue = byName(rowsWithValue);
    joins = byName(joins);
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
        combineByName(rowsWithValue, other.rowsWithValue, onRows::applyAsLong),
        combineByName(joins, other.joins, (own, same) -> own.combine(same, onRows, onKeys)));
  }

  private static <T> Map<String, T> byName(Map<String, T> entries) {
    Map<String, T> sorted = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    sorted.putAll(entries);
    return Collections.unmodifiableMap(sorted);
  }

  private static <T> Map<String, T> combineByName(
      Map<String, T> own, Map<String, T> other, BinaryOperator<T> operator) {
    Map<String, T> combined = new HashMap<>(own);
    combined.replaceAll(
        (name, value) -> other.containsKey(name) ? operator.apply(value, other.get(name)) : value);
    return combined;
  }
}
