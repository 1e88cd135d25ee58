package io.dimjoin.testing;

import com.typesafe.config.ConfigUtil;
import io.dimjoin.internal.SparkInternals;
import io.dimjoin.jobs.cli.Main;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A folder with facts, a job file and its output, on the shared HBase and Spark session. */
public final class Sandbox {
  public final SparkSession spark = Shared.spark();
  public final Path folder = Shared.folder("job");
  public final Path facts = folder.resolve("facts");
  public final Path output = folder.resolve("output");
  public final Path jobFile = folder.resolve("job.conf");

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
    return TextRows.lines(result().selectExpr(expressions));
  }
}
