package io.dimjoin.bench;

import static java.util.stream.Collectors.joining;
import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;

import io.dimjoin.jobs.Dimjoin;
import io.dimjoin.sql.DimjoinExtensions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The job as an able engineer would write it without dimjoin. */
public final class HandWritten {
  enum Way {
    /** Multi-gets of the distinct keys, all days in one pass. */
    GETS,
    /** The same, one day after another. */
    DAY_LOOP,
    /** Multi-gets, from one Iceberg table to another. */
    ICEBERG,
    /** Multi-gets for a new column of an Iceberg table, which this statement fills. */
    MERGE_INTO,
    INSERT_OVERWRITE,
    /** A scan of the whole dimension. */
    FULL_SCAN,
    /** The whole dimension from a Parquet file. */
    FILE,
    /** The hbase-spark connector. */
    CONNECTOR,
    /** No rival: a plain SQL join to a dimjoin table, which dimjoin's extension plans. */
    DIMJOIN_SQL,
    /** No rival: dimjoin's {@code enrich}, with {@code job.conf} from the working directory. */
    DIMJOIN_ENRICH
  }

  private final SparkSession spark;
  private final Way way;
  private final String file;

  private HandWritten(SparkSession spark, Way way, String file) {
    this.file = file;
    this.spark = spark;
    this.way = way;
  }

  /**
   * Takes the way, the facts, the output, the days, the file for {@link Way#FILE} and the lookups.
   */
  public static void main(String[] args) throws Exception {
    Way way = Way.valueOf(args[0]);
    List<String> days = List.of(args[3].split(","));
    List<Lookup> lookups = Stream.of(args).skip(5).map(Lookup::parse).toList();
    SparkSession.Builder builder = SparkSession.builder();
    if (way == Way.DIMJOIN_SQL) {
      builder.config("spark.sql.extensions", DimjoinExtensions.class.getName());
    }
    boolean addsColumn = way == Way.MERGE_INTO || way == Way.INSERT_OVERWRITE;
    if (way == Way.ICEBERG || addsColumn) {
      InIceberg.settings(args[1], args[2]).forEach(builder::config);
    }
    try (SparkSession spark =
        builder
            .config("spark.sql.sources.partitionColumnTypeInference.enabled", false)
            .config("spark.sql.sources.partitionOverwriteMode", "dynamic")
            .config("spark.sql.shuffle.partitions", 2L * Launcher.CORES)
            .config("spark.sql.broadcastTimeout", 3600)
            .config("spark.driver.maxResultSize", 0)
            // With so few cores, a Spark job lists folders more slowly than the driver does.
            .config("spark.sql.sources.parallelPartitionDiscovery.threshold", 100_000)
            .getOrCreate()) {
      HandWritten job = new HandWritten(spark, way, args[4]);
      if (addsColumn) {
        Lookup lookup = lookups.get(0);
        NewColumn.byHand(
            way, typed(job.read(lookup, spark.table(InIceberg.OUTPUT)), lookup), lookup);
        return;
      }
      if (way == Way.ICEBERG) {
        Dataset<Row> facts = spark.table(InIceberg.FACTS).where(col("day").isInCollection(days));
        InIceberg.create(job.enrich(facts, lookups), InIceberg.OUTPUT);
        return;
      }
      for (String pass : way == Way.DAY_LOOP ? days : List.of(String.join(",", days))) {
        Dataset<Row> facts =
            spark.read().option("basePath", args[1]).parquet(args[1] + "/*/day={" + pass + "}");
        job.enrich(facts, lookups)
            .write()
            .mode("overwrite")
            .partitionBy("app_id", "day", "hour")
            .parquet(args[2]);
      }
    }
  }

  private Dataset<Row> enrich(Dataset<Row> facts, List<Lookup> lookups) throws Exception {
    if (way == Way.DIMJOIN_ENRICH) {
      return Dimjoin.on(spark).job("job.conf").enrich(facts);
    }
    Dataset<Row> enriched = facts;
    // A chained join takes its keys from the rows that an earlier one found, not from the facts.
    List<Dataset<Row>> keySources = new ArrayList<>(List.of(facts));
    for (Lookup lookup : lookups) {
      Dataset<Row> keySource =
          keySources.stream()
              .filter(source -> List.of(source.columns()).contains(lookup.key()))
              .findFirst()
              .orElse(facts);
      Dataset<Row> dimension = typed(read(lookup, keySource), lookup);
      if (lookups.stream().anyMatch(later -> lookup.cells().contains(later.key()))) {
        keySources.add(dimension.cache());
      }
      enriched =
          enriched
              .join(
                  way == Way.DIMJOIN_SQL ? dimension : broadcast(dimension),
                  expr(lookup.key()).equalTo(col("row_key")),
                  lookup.type())
              .drop("row_key");
    }
    return enriched;
  }

  private Dataset<Row> read(Lookup lookup, Dataset<Row> keySource) throws Exception {
    if (way == Way.DIMJOIN_SQL) {
      return dimjoinTable(lookup);
    }
    if (way == Way.FILE) {
      return spark.read().parquet(file);
    }
    if (way == Way.CONNECTOR) {
      return connector(spark, lookup);
    }
    if (way == Way.FULL_SCAN || lookup.table().equals(DimensionTable.CHANNEL)) {
      return HandWrittenReads.scan(spark, lookup);
    }
    return HandWrittenReads.get(keySource, lookup);
  }

  private Dataset<Row> dimjoinTable(Lookup lookup) {
    StringBuilder schema = new StringBuilder("row_key " + lookup.keyType());
    StringBuilder mapping = new StringBuilder(":key");
    for (String cell : lookup.cells()) {
      schema.append(", ").append(cell).append(' ').append(Lookup.sqlType(cell));
      mapping.append(',').append(Lookup.FAMILY).append(':').append(cell);
    }
    return spark
        .read()
        .format("dimjoin")
        .schema(schema.toString())
        .option("table", lookup.table())
        .option("hbase.columns.mapping", mapping.toString())
        .load();
  }

  /** The table's {@code row_key} and cells as strings, by the hbase-spark connector. */
  static Dataset<Row> connector(SparkSession spark, Lookup lookup) {
    String cells =
        lookup.cells().stream()
            .map(cell -> cell + " STRING " + Lookup.FAMILY + ":" + cell)
            .collect(joining(", "));
    return spark
        .read()
        .format("org.apache.hadoop.hbase.spark")
        .option("hbase.table", lookup.table())
        .option("hbase.columns.mapping", "row_key STRING :key, " + cells)
        .option("hbase.spark.use.hbasecontext", false)
        .option("hbase.spark.pushdown.columnfilter", false)
        .option("hbase.spark.query.cacheblocks", false)
        .option("hbase.spark.query.cachedrows", HandWrittenReads.SCAN_ROWS)
        .load();
  }

  private static Dataset<Row> typed(Dataset<Row> text, Lookup lookup) {
    return text.select(
        Stream.concat(Stream.of("row_key"), lookup.cells().stream())
            .map(
                name ->
                    col(name)
                        .cast(name.equals("row_key") ? lookup.keyType() : Lookup.sqlType(name))
                        .as(name))
            .toArray(Column[]::new));
  }
}
