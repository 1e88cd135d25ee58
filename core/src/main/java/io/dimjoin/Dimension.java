package io.dimjoin;

import java.io.Serializable;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What an HBase table holds and how to read it. A key matches when its row has a cell in any of the
 * declared columns.
 *
 * @param table the HBase table, as {@code name} or {@code namespace:name}
 * @param snapshot a snapshot whose files are read in place of the live table
 * @param asOf read only cells written before this instant
 * @param history what {@code asOf} may rely on
 */
public record Dimension(
    String table,
    List<DimensionColumn> columns,
    TextFormat text,
    OnBadCell onBadCell,
    Read read,
    @Nullable String snapshot,
    @Nullable Instant asOf,
    History history)
    implements Serializable {

  /** The name of the row key, unless a declared column has taken it. */
  public static final String ROW_KEY = "row_key";

  /** What becomes of a cell that is not a value of its column's type, once a fact row uses it. */
  public enum OnBadCell {
    FAIL,
    AS_NULL
  }

  /** How rows are fetched from the region servers. The rows are the same either way. */
  public enum Read {
    AUTO,
    GET,
    SCAN
  }

  public Dimension {
    columns = List.copyOf(columns);
  }

  /** A live table with Hive's text format in the JVM's time zone, where a bad cell fails. */
  public static Dimension of(String table, DimensionColumn... columns) {
    TextFormat text = TextFormat.standard(ZoneId.systemDefault());
    return new Dimension(
        table, List.of(columns), text, OnBadCell.FAIL, Read.AUTO, null, null, History.UNDECLARED);
  }

  /** Finds a declared column in any letter case, as Spark SQL would. */
  public Optional<DimensionColumn> column(String name) {
    return columns.stream().filter(column -> column.name().equalsIgnoreCase(name)).findFirst();
  }

  public Dimension withColumns(List<DimensionColumn> columns) {
    return new Dimension(table, columns, text, onBadCell, read, snapshot, asOf, history);
  }

  public Dimension withHistory(History history) {
    return new Dimension(table, columns, text, onBadCell, read, snapshot, asOf, history);
  }

  public Dimension withText(TextFormat text) {
    return new Dimension(table, columns, text, onBadCell, read, snapshot, asOf, history);
  }

  public Dimension withOnBadCell(OnBadCell onBadCell) {
    return new Dimension(table, columns, text, onBadCell, read, snapshot, asOf, history);
  }

  public Dimension withRead(Read read) {
    return new Dimension(table, columns, text, onBadCell, read, snapshot, asOf, history);
  }

  public Dimension withSnapshot(@Nullable String snapshot) {
    return new Dimension(table, columns, text, onBadCell, read, snapshot, asOf, history);
  }

  public Dimension withAsOf(@Nullable Instant asOf) {
    return new Dimension(table, columns, text, onBadCell, read, snapshot, asOf, history);
  }
}
