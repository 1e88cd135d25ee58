package io.dimjoin.sql;

import io.dimjoin.spark.SparkInternals;
import io.dimjoin.sql.scan.HBaseTable;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.PrunedFilteredScan;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * The table behind Spark's older source interface, which is all that Spark 3.5's own catalog can
 * read. It passes keys and columns on to the same scan.
 */
final class CatalogRelation extends BaseRelation implements PrunedFilteredScan {
  private final SQLContext context;
  private final HBaseTable table;

  CatalogRelation(SQLContext context, HBaseTable table) {
    this.context = context;
    this.table = table;
  }

  @Override
  public SQLContext sqlContext() {
    return context;
  }

  @Override
  public StructType schema() {
    return table.schema();
  }

  @Override
  public RDD<Row> buildScan(String[] columns, Filter[] filters) {
    Predicate[] predicates = Arrays.stream(filters).map(Filter::toV2).toArray(Predicate[]::new);
    return DimjoinTables.read(context.sparkSession(), new Filtered(table, List.of(predicates)))
        .select(Arrays.stream(columns).map(SparkInternals::column).toArray(Column[]::new))
        .rdd();
  }

  /** Spark checks every filter again, so the scan may give more rows than pass. */
  private record Filtered(HBaseTable table, List<Predicate> predicates) implements SupportsRead {
    @Override
    public String name() {
      return table.name();
    }

    @Override
    @SuppressWarnings("deprecation")
    public StructType schema() {
      return table.schema();
    }

    @Override
    public Set<TableCapability> capabilities() {
      return table.capabilities();
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
      ScanBuilder builder = table.newScanBuilder(options);
      ((SupportsPushDownV2Filters) builder).pushPredicates(predicates.toArray(Predicate[]::new));
      return builder;
    }
  }
}
