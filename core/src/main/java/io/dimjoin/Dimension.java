package io.dimjoin;

import java.io.Serializable;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a dimension's table holds and how to read it. A key of an HBase table matches when its row
 * has a cell in any of the declared columns.
 *
 * @param table the HBase table, as {@code name} or {@code namespace:name}; for another store, what
 *     messages call its table
 * @param asOf read only values written before this instant
 */
public record Dimension(
    String table,
    List<DimensionColumn> columns,
    TextFormat text,
    OnBadCell onBadCell,
    @Nullable Instant asOf,
    Store store)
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

  /** The kind of table that holds the rows, with the settings that only this kind has. */
  public interface Store extends Serializable {
    /** The columns that make up the key; none if the store has row keys of its own. */
    List<String> keyColumns();
  }

  /**
   * An HBase table.
   *
   * @param snapshot a snapshot whose files are read in place of the live table
   * @param history what a read of past values may rely on
   */
  public record HBase(Read read, @Nullable String snapshot, History history) implements Store {
    @Override
    public List<String> keyColumns() {
      return List.of();
    }
  }

  public Dimension {
    columns = List.copyOf(columns);
  }

  /** A live table with Hive's text format in the JVM's time zone, where a bad cell fails. */
  public static Dimension of(String table, DimensionColumn... columns) {
    TextFormat text = TextFormat.standard(ZoneId.systemDefault());
    return new Dimension(
        table,
        List.of(columns),
        text,
        OnBadCell.FAIL,
        null,
        new HBase(Read.AUTO, null, History.UNDECLARED));
  }

  /** Finds a declared column in any letter case, as Spark SQL would. */
  public Optional<DimensionColumn> column(String name) {
    return columns.stream().filter(column -> column.name().equalsIgnoreCase(name)).findFirst();
  }

  /** The settings of a dimension that is in HBase. */
  public HBase hbase() {
    if (store instanceof HBase hbase) {
      return hbase;
    }
    throw DimjoinException.invalid("Table '%s' is not in HBase.".formatted(table));
  }

  private Dimension withStore(Store store) {
    return new Dimension(table, columns, text, onBadCell, asOf, store);
  }

  public Dimension withColumns(List<DimensionColumn> columns) {
    return new Dimension(table, columns, text, onBadCell, asOf, store);
  }

  public Dimension withHistory(History history) {
    return withStore(new HBase(hbase().read(), hbase().snapshot(), history));
  }

  public Dimension withText(TextFormat text) {
    return new Dimension(table, columns, text, onBadCell, asOf, store);
  }

  public Dimension withOnBadCell(OnBadCell onBadCell) {
    return new Dimension(table, columns, text, onBadCell, asOf, store);
  }

  public Dimension withRead(Read read) {
    return withStore(new HBase(read, hbase().snapshot(), hbase().history()));
  }

  public Dimension withSnapshot(@Nullable String snapshot) {
    return withStore(new HBase(hbase().read(), snapshot, hbase().history()));
  }

  public Dimension withAsOf(@Nullable Instant asOf) {
    return new Dimension(table, columns, text, onBadCell, asOf, store);
  }
}
