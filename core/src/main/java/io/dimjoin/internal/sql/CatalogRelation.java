package io.dimjoin.internal.sql;

import io.dimjoin.internal.SqlNames;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.PrunedFilteredScan;
import org.apache.spark.sql.types.StructType;

/**
 * The table behind Spark's older source interface, which is all that Spark 3.5's own catalog can
 * read. It passes keys and columns on to the same scan.
 */
final class CatalogRelation extends BaseRelation implements PrunedFilteredScan {
  private final SQLContext context;
  private final OptionsTable table;

  CatalogRelation(SQLContext context, OptionsTable table) {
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
    return DimjoinTables.read(context.sparkSession(), table.where(List.of(predicates)))
        .select(Arrays.stream(columns).map(SqlNames::column).toArray(Column[]::new))
        .rdd();
  }
}
