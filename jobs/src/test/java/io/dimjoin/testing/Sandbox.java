package io.dimjoin.testing;

import com.typesafe.config.ConfigUtil;
import io.dimjoin.ByteString;
import io.dimjoin.jobs.cli.Main;
import io.dimjoin.spark.SparkInternals;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A folder with facts, a job file and its output, on the shared HBase and Spark session. */
public final class Sandbox {
  private static final AtomicInteger TABLES = new AtomicInteger();

  public final SparkSession spark = Shared.spark();
  public final Path folder = Shared.folder("job");
  public final Path facts = folder.resolve("facts");
  public final Path output = folder.resolve("output");
  public final Path jobFile = folder.resolve("job.conf");

  /** Makes an HBase table with the family {@code v} and a name of its own, and returns that. */
  public static String table(String... rows) {
    return table(List.of(rows));
  }

  /** Each row is its key and its text cells, as in {@code "u1 city=Harbin score=7"}. */
  public static String table(List<String> rows) {
    String name = "sandbox_" + TABLES.incrementAndGet();
    try {
      Shared.hbase().createTable(name, "v");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    put(name, rows);
    return name;
  }

  /** Keys, qualifiers and values may hold {@code \xNN}. */
  public static void put(String table, List<String> rows) {
    put(Shared.hbase().connection(), table, rows);
  }

  public static void put(Connection hbase, String table, List<String> rows) {
    List<Put> puts = new ArrayList<>();
    for (String row : rows) {
      String[] words = row.split(" ");
      Put put = new Put(bytes(words[0]));
      for (String cell : Arrays.copyOfRange(words, 1, words.length)) {
        put.addColumn(
            bytes("v"),
            bytes(StringUtils.substringBefore(cell, "=")),
            bytes(StringUtils.substringAfter(cell, "=")));
      }
      puts.add(put);
    }
    try (Table open = hbase.getTable(TableName.valueOf(table))) {
      open.put(puts);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static byte[] bytes(String text) {
    return ByteString.parse(text).toBytes();
  }

  /**
   * Adds a query's rows as one file of a partition such as {@code app_id=1/day=20180303/hour=01}.
   */
  public void addFacts(String partition, String query) {
    spark
        .sql(query)
        .coalesce(1)
        .write()
        .mode("append")
        .parquet(facts.resolve(partition).toString());
  }

  /** Writes the job file: the quorum and the two paths, then these settings, which win. */
  public void job(String settings) {
    String text =
        "hbase.quorum = %s\nfact.path = %s\noutput.path = %s\n%s"
            .formatted(
                ConfigUtil.quoteString(Shared.hbase().quorum()),
                ConfigUtil.quoteString(facts.toString()),
                ConfigUtil.quoteString(output.toString()),
                settings);
    try {
      Files.writeString(jobFile, text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Runs {@code dimjoin COMMAND JOB ARGUMENTS} in this JVM. */
  public JobRun dimjoin(String command, String... arguments) {
    List<String> all = new ArrayList<>(List.of(command, jobFile.toString()));
    all.addAll(List.of(arguments));
    Path report = folder.resolve("report-" + UUID.randomUUID() + ".json");
    if (command.equals("run") || command.equals("backfill")) {
      all.addAll(List.of("--report", report.toString()));
    }
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int exitCode =
        Main.execute(
            new PrintWriter(out, true), new PrintWriter(err, true), all.toArray(String[]::new));
    return JobRun.of(exitCode, out.toString(), err.toString(), report);
  }

  /** The output as any reader finds it, with partition values as text. */
  public Dataset<Row> result() {
    return read(output.toString());
  }

  public static Dataset<Row> read(String path) {
    SparkSession reader = SparkInternals.copy(Shared.spark());
    reader.conf().set("spark.sql.sources.partitionColumnTypeInference.enabled", false);
    return reader.read().parquet(path);
  }

  /**
   * The output's values of these expressions, a sorted line for each row, as in {@code u1|null}.
   */
  public List<String> rows(String... expressions) {
    return lines(result().selectExpr(expressions));
  }

  public static List<String> lines(Dataset<Row> rows) {
    return rows.collectAsList().stream().map(row -> row.mkString("|")).sorted().toList();
  }
}
