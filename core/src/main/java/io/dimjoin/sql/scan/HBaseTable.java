package io.dimjoin.sql.scan;

import io.dimjoin.CellAddress;
import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.HBaseSettings;
import io.dimjoin.cell.RowDecoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A dimension as a read-only table. The row key is among its columns. */
public record HBaseTable(Dimension dimension, HBaseSettings settings) implements SupportsRead {

  /** Puts {@code row_key} first where the dimension declares no key column. */
  public HBaseTable {
    if (key(dimension).isEmpty() && dimension.column(Dimension.ROW_KEY).isEmpty()) {
      List<DimensionColumn> columns = new ArrayList<>(dimension.columns());
      columns.add(0, DimensionColumn.of(Dimension.ROW_KEY, ":key"));
      dimension = dimension.withColumns(columns);
    }
    dimension.columns().forEach(RowDecoder::check);
  }

  private static Optional<DimensionColumn> key(Dimension dimension) {
    return dimension.columns().stream()
        .filter(column -> column.cell() instanceof CellAddress.RowKey)
        .findFirst();
  }

  @Override
  public String name() {
    return dimension.table();
  }

  @Override
  @SuppressWarnings("deprecation")
  public StructType schema() {
    return Selection.of(dimension, dimension.columns()).schema();
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
    return new HBaseScanBuilder(this);
  }
}
