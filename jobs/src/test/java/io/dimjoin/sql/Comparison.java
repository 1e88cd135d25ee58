package io.dimjoin.sql;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs queries over HBase and over an in-memory copy, and fails where their rows differ. */
public final class Comparison {
  private static final String ANSI = "spark.sql.ansi.enabled";

  private final SparkSession hbase;
  private final SparkSession copy;

  /**
   * @param hbase a session with the extension
   */
  Comparison(SparkSession hbase, String quorum, Path folder) {
    this.hbase = hbase;
    ModelTables.useHBase(hbase, quorum);
    copy = hbase.newSession();
    // The plainest way to the answer, and for so few rows the quickest.
    copy.conf().set("spark.sql.adaptive.enabled", false);
    copy.conf().set("spark.sql.codegen.wholeStage", false);
    copy.conf().set("spark.sql.codegen.factoryMode", "NO_CODEGEN");
    ModelTables.useCopies(copy);
    String facts = folder.resolve("facts").toString();
    ModelTables.facts(copy).write().parquet(facts);
    for (SparkSession session : List.of(hbase, copy)) {
      session.conf().set("spark.sql.shuffle.partitions", 2);
      session.read().parquet(facts).createOrReplaceTempView("facts");
    }
  }

  /** Takes the quorum, the first seed and the number of queries, under {@code spark-submit}. */
  public static void main(String[] args) {
    try (SparkSession spark =
        SparkSession.builder()
            .config("spark.sql.extensions", DimjoinExtensions.class.getName())
            .config(
                "spark.hadoop.hive.exec.scratchdir", Path.of("scratch").toAbsolutePath().toString())
            .config(
                "spark.hadoop.javax.jdo.option.ConnectionURL",
                "jdbc:derby:memory:metastore;create=true")
            .enableHiveSupport()
            .getOrCreate()) {
      Comparison comparison = new Comparison(spark, args[0], Path.of("").toAbsolutePath());
      long lookups = comparison.random(Integer.parseInt(args[1]), Integer.parseInt(args[2]));
      comparison.longKeyList();
      System.out.printf("Spark %s: %d plans had a lookup%n", spark.version(), lookups);
    }
  }

  /** Returns how many of the plans had a lookup. */
  long random(int firstSeed, int queries) {
    long lookups = 0;
    List<String> failures = new ArrayList<>();
    for (int seed = firstSeed; seed < firstSeed + queries; seed++) {
      Random random = new Random(new SplittableRandom(seed).nextLong());
      Map<String, String> settings = settings(random);
      settings.forEach(hbase.conf()::set);
      copy.conf().set(ANSI, settings.get(ANSI));
      String query = new RandomSql(random).query();
      try {
        lookups +=
            compare(query).queryExecution().sparkPlan().toString().contains("HBaseLookup") ? 1 : 0;
      } catch (Exception | AssertionError | LinkageError e) {
        failures.add(
            "Seed %d, with %s:%n%s%n%s"
                .formatted(seed, settings, query, ExceptionUtils.getStackTrace(e)));
      }
    }
    if (!failures.isEmpty()) {
      throw new AssertionError(String.join("\n", failures));
    }
    return lookups;
  }

  private static Map<String, String> settings(Random random) {
    return Map.of(
        "spark.sql.adaptive.enabled",
        String.valueOf(random.nextBoolean()),
        "spark.sql.codegen.wholeStage",
        String.valueOf(random.nextInt(4) > 0),
        "spark.sql.autoBroadcastJoinThreshold",
        random.nextInt(4) > 0 ? "10m" : "-1",
        "spark.dimjoin.broadcast.max-size",
        random.nextInt(4) > 0 ? "10m" : "100",
        ANSI,
        String.valueOf(random.nextBoolean()));
  }

  void longKeyList() {
    compare(
        IntStream.range(0, 200_000)
            .mapToObj(n -> "'" + Integer.toString(n, 11) + "'")
            .collect(
                Collectors.joining(
                    ",", "select row_key, name from texts where row_key in (", ")")));
  }

  private Dataset<Row> compare(String query) {
    Dataset<Row> result = hbase.sql(query);
    List<String> actual = lines(result);
    List<String> expected = lines(copy.sql(query));
    if (!actual.equals(expected)) {
      throw new AssertionError(
          "Expected %s%nbut got %s%nfrom %s"
              .formatted(expected, actual, result.queryExecution().executedPlan()));
    }
    return result;
  }

  private static List<String> lines(Dataset<Row> rows) {
    return rows.collectAsList().stream().map(Row::json).sorted().toList();
  }
}
