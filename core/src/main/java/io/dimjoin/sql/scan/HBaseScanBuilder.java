package io.dimjoin.sql.scan;

import io.dimjoin.DimensionColumn;
import io.dimjoin.hbase.KeyRanges;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.types.StructType;

/** Takes from Spark what HBase can do: row keys, columns and a limit. */
final class HBaseScanBuilder
    implements SupportsPushDownV2Filters, SupportsPushDownRequiredColumns, SupportsPushDownLimit {
  private final HBaseTable table;
  private final List<Predicate> pushed = new ArrayList<>();
  private List<DimensionColumn> columns;
  private KeyRanges keys = KeyRanges.ALL;
  private long limit = Long.MAX_VALUE;

  HBaseScanBuilder(HBaseTable table) {
    this.table = table;
    this.columns = table.dimension().columns();
  }

  @Override
  public Predicate[] pushPredicates(Predicate[] predicates) {
    List<Predicate> left = new ArrayList<>();
    for (Predicate predicate : predicates) {
      KeyPredicate onKey = KeyPredicate.of(predicate, table.dimension());
      keys = keys.and(onKey.keys());
      (onKey.exact() ? pushed : left).add(predicate);
    }
    return left.toArray(Predicate[]::new);
  }

  @Override
  public Predicate[] pushedPredicates() {
    return pushed.toArray(Predicate[]::new);
  }

  @Override
  public void pruneColumns(StructType required) {
    columns =
        Arrays.stream(required.fieldNames())
            .map(name -> table.dimension().column(name).orElseThrow())
            .toList();
  }

  @Override
  public boolean pushLimit(int limit) {
    this.limit = limit;
    return true;
  }

  @Override
  public Scan build() {
    return new HBaseScan(table.settings(), Selection.of(table.dimension(), columns), keys, limit);
  }
}
