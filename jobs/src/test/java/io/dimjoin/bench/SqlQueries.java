package io.dimjoin.bench;

import static java.util.stream.Collectors.joining;

import io.dimjoin.bench.Contender.Role;
import io.dimjoin.sql.DimjoinExtensions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The {@code sql} workloads: one query, by dimjoin or by the hbase-spark connector, timed within a
 * session that has just run the same query on the table of a tenth of the size.
 */
public final class SqlQueries {
  private enum Query {
    IN,
    /** The connector turns equalities into gets, but not {@code IN}. */
    OR,
    JOIN,
    JOIN_WITH_HINT,
    SCAN
  }

  private static final String SELECT =
      "select row_key, int_20, city, score from device where row_key";
  private static final int LISTED_KEYS = 1000;
  private static final String BUSIEST_HOUR = "12";
  private static final String QUIETEST_HOUR = "00";

  private final SparkSession spark;
  private final Query query;
  private final boolean byConnector;
  private final Devices devices;

  private SqlQueries(SparkSession spark, Query query, boolean byConnector, Devices devices) {
    this.spark = spark;
    this.query = query;
    this.byConnector = byConnector;
    this.devices = devices;
  }

  static Workload in(Facts facts, Devices devices) {
    return workload(
        "sql-in",
        Query.IN,
        facts,
        devices,
        contender("hbase-spark, IN as ORs", Role.REFERENCE, Query.OR, facts, devices));
  }

  static Workload join(Facts facts, Devices devices) {
    return workload(
        "sql-join",
        Query.JOIN,
        facts,
        devices,
        contender(
            "hbase-spark, hash join hint", Role.BASELINE, Query.JOIN_WITH_HINT, facts, devices));
  }

  static Workload scan(Facts facts, Devices devices) {
    return workload("sql-scan", Query.SCAN, facts, devices);
  }

  private static Workload workload(
      String name, Query query, Facts facts, Devices devices, Contender... others) {
    List<Contender> contenders = new ArrayList<>();
    contenders.add(contender("dimjoin", Role.DIMJOIN, query, facts, devices));
    contenders.add(contender("hbase-spark", Role.BASELINE, query, facts, devices));
    contenders.addAll(List.of(others));
    return new Workload(name, contenders, null);
  }

  private static Contender contender(
      String name, Role role, Query query, Facts facts, Devices devices) {
    List<Lookup> tables =
        Stream.of(DimensionTable.DEVICE_TENTH, DimensionTable.DEVICE)
            .map(table -> Lookup.device(table, "left"))
            .toList();
    return new Contender(
        name,
        role,
        new Task(facts, tables),
        null,
        Contender.Platform.SELF_TIMED,
        SqlQueries.class.getName(),
        setting ->
            List.of(
                query.name(),
                role.name(),
                String.valueOf(devices.count()),
                setting.quorum(),
                setting.facts().toString(),
                setting.output().toString()));
  }

  /** Takes the query, the role, the number of devices, the quorum, the facts and the output. */
  public static void main(String[] args) throws IOException {
    boolean byConnector = Role.valueOf(args[1]).isRival();
    SparkSession.Builder builder =
        SparkSession.builder()
            .config("spark.sql.sources.partitionColumnTypeInference.enabled", false)
            .config("spark.sql.shuffle.partitions", 2L * Launcher.CORES);
    if (!byConnector) {
      builder
          .config("spark.sql.extensions", DimjoinExtensions.class.getName())
          .config("spark.dimjoin.hbase.quorum", args[3]);
    }
    try (SparkSession spark = builder.getOrCreate()) {
      SqlQueries queries =
          new SqlQueries(
              spark, Query.valueOf(args[0]), byConnector, new Devices(Integer.parseInt(args[2])));
      spark.read().parquet(args[4]).createOrReplaceTempView("ods_app_hour");
      queries.table(DimensionTable.DEVICE_TENTH).createOrReplaceTempView("device");
      spark.sql(queries.text(10, QUIETEST_HOUR)).collectAsList();

      queries.table(DimensionTable.DEVICE).createOrReplaceTempView("device");
      String text = queries.text(1, BUSIEST_HOUR);
      long start = System.nanoTime();
      Dataset<Row> result = spark.sql(text);
      List<Row> rows = result.collectAsList();
      Files.writeString(Path.of("seconds"), String.valueOf((System.nanoTime() - start) / 1e9));
      spark.createDataFrame(rows, result.schema()).coalesce(1).write().parquet(args[5]);
    }
  }

  /** The connector has no maps, so only dimjoin's join goes through Hive's {@code value}. */
  private Dataset<Row> table(String name) {
    if (byConnector) {
      return HandWritten.connector(spark, Lookup.device(name, "left"));
    }
    DataFrameReader reader = spark.read().format("dimjoin").option("table", name);
    return query == Query.JOIN
        ? reader
            .schema("row_key string, value map<string,string>")
            .option("hbase.columns.mapping", ":key,v:")
            .load()
        : reader.option("columns", "int_20 = v:int_20, city = v:city, score = v:score").load();
  }

  private String text(int stride, String hour) {
    return switch (query) {
      case IN -> keys(stride).collect(joining(", ", SELECT + " in (", ")"));
      case OR -> keys(stride).collect(joining(" or row_key = ", SELECT + " = ", ""));
      case SCAN -> "select count(*) n, sum(hash(row_key, int_20, city, score)) digest from device";
      case JOIN, JOIN_WITH_HINT ->
          """
          select count(*) n, count(row_key) found, sum(hash(*)) digest from (
            select %s a.tmp_id, a.uuid, a.eguan_id, a.device_id, b.row_key, %s
            from ods_app_hour a left outer join device b on a.tmp_id = b.row_key
            where a.app_id = '6069' and a.day = '20180303' and a.hour = '%s')
          """
              .formatted(
                  query == Query.JOIN ? "" : "/*+ shuffle_hash(a) */",
                  byConnector ? "b.int_20" : "b.value.int_20",
                  hour);
    };
  }

  private Stream<String> keys(int stride) {
    return Arrays.stream(devices.shuffled(stride))
        .limit(LISTED_KEYS)
        .mapToObj(device -> "'" + devices.key(device) + "'");
  }
}
