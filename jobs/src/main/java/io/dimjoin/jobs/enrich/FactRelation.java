package io.dimjoin.jobs.enrich;

import static io.dimjoin.internal.SqlNames.column;
import static org.apache.spark.sql.functions.lit;

import io.dimjoin.internal.SqlNames;
import io.dimjoin.jobs.facts.FactUnit.FactPartition;
import io.dimjoin.jobs.facts.FactUnit.PinnedFile;
import io.dimjoin.jobs.schema.TableSchema;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.sources.And;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.EqualTo;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.GreaterThan;
import org.apache.spark.sql.sources.GreaterThanOrEqual;
import org.apache.spark.sql.sources.In;
import org.apache.spark.sql.sources.LessThan;
import org.apache.spark.sql.sources.LessThanOrEqual;
import org.apache.spark.sql.sources.Or;
import org.apache.spark.sql.sources.PrunedFilteredScan;
import org.apache.spark.sql.sources.StringStartsWith;
import org.apache.spark.sql.types.StructType;

/**
 * The {@code fact} view of {@code dimjoin sql}. It gives {@link FactReader} only the columns and
 * the partitions that a query needs, so that a fault in any other does not fail the query.
 */
final class FactRelation extends BaseRelation implements PrunedFilteredScan {
  private final TableSchema schema;
  private final FactReader reader;
  private final List<FactPartition> partitions;
  private final Function<List<FactPartition>, List<FactFile>> files;

  /**
   * @param files gives the files of some of the partitions
   */
  FactRelation(
      SparkSession spark,
      TableSchema schema,
      StructType partitionColumns,
      List<FactPartition> partitions,
      Function<List<FactPartition>, List<FactFile>> files) {
    this.schema = schema;
    this.reader = new FactReader(spark, schema.schema(), partitionColumns);
    this.partitions = partitions;
    this.files = files;
  }

  @Override
  public SQLContext sqlContext() {
    return reader.spark().sqlContext();
  }

  @Override
  public StructType schema() {
    return reader.schema();
  }

  @Override
  public long sizeInBytes() {
    return partitions.stream().flatMap(p -> p.files().stream()).mapToLong(PinnedFile::length).sum();
  }

  @Override
  public boolean needConversion() {
    return false;
  }

  @Override
  @SuppressWarnings("unchecked") // Without conversion, Spark takes the rows in its own format.
  public RDD<Row> buildScan(String[] columns, Filter[] filters) {
    Column ofPartitions = condition(filters, Set.of(reader.partitions().fieldNames()));
    List<FactFile> wanted = files.apply(reader.matching(partitions, ofPartitions));
    if (wanted.isEmpty()) {
      return JavaSparkContext.fromSparkContext(reader.spark().sparkContext()).<Row>emptyRDD().rdd();
    }
    // A declared schema has not been checked against these files yet.
    StructType checked = FactFile.merge(schema, wanted).schema();
    Dataset<Row> rows =
        new FactReader(reader.spark(), checked, reader.partitions())
            .read(wanted, List.of(columns))
            .where(condition(filters, Set.of(columns)))
            .select(Stream.of(columns).map(SqlNames::column).toArray(Column[]::new));
    return (RDD<Row>) (RDD<?>) rows.queryExecution().toRdd();
  }

  /** True at least for the rows that pass the filters. Spark applies all of them again. */
  private static Column condition(Filter[] filters, Set<String> columns) {
    return Stream.of(filters)
        .map(filter -> condition(filter, columns))
        .reduce(lit(true), Column::and);
  }

  private static Column condition(Filter filter, Set<String> columns) {
    if (filter instanceof And both) {
      return condition(both.left(), columns).and(condition(both.right(), columns));
    } else if (filter instanceof Or either) {
      return condition(either.left(), columns).or(condition(either.right(), columns));
    } else if (filter.references().length != 1 || !columns.contains(filter.references()[0])) {
      return lit(true);
    }
    Column column = column(filter.references()[0]);
    if (filter instanceof EqualTo equal) {
      return column.equalTo(equal.value());
    } else if (filter instanceof In in) {
      return column.isin(in.values());
    } else if (filter instanceof GreaterThan above) {
      return column.gt(above.value());
    } else if (filter instanceof GreaterThanOrEqual from) {
      return column.geq(from.value());
    } else if (filter instanceof LessThan below) {
      return column.lt(below.value());
    } else if (filter instanceof LessThanOrEqual to) {
      return column.leq(to.value());
    }
    return filter instanceof StringStartsWith prefix
        ? column.startsWith(prefix.value())
        : lit(true);
  }
}
