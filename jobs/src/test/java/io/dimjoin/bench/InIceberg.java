package io.dimjoin.bench;

import static org.apache.spark.sql.functions.col;

import com.typesafe.config.ConfigUtil;
import io.dimjoin.testing.IcebergTables;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Facts that Iceberg's own writer has put into a table, with its default settings. The folders of
 * the facts and of a contender's output are each the warehouse of a Hadoop catalog.
 */
public record InIceberg(Facts source) implements Facts {
  static final String FACTS = "source.db.events";
  static final String OUTPUT = "target.db.events";

  private static final List<String> PARTITIONS = List.of("app_id", "day", "hour");

  /** The newest release, which {@code scripts/bench} fetches. */
  static Path runtime() {
    return Folders.TARGET.resolve("iceberg/iceberg-spark-runtime-3.5_2.12.jar");
  }

  /** The lines that turn a job between two folders into one between their tables. */
  static String jobLines(Path facts, Path output) {
    return "fact { path = null, table = %s }\noutput { path = null, table = %s }\n"
            .formatted(FACTS, OUTPUT)
        + settings(facts.toString(), output.toString()).entrySet().stream()
            .map(
                setting ->
                    "spark.\"%s\" = %s\n"
                        .formatted(setting.getKey(), ConfigUtil.quoteString(setting.getValue())))
            .collect(Collectors.joining());
  }

  @Override
  public String name() {
    return source.name() + "-iceberg";
  }

  @Override
  public List<String> days() {
    return source.days();
  }

  /** Iceberg stores absolute paths, so the table cannot be made under another name. */
  @Override
  public Path prepare(Folders folders) throws IOException {
    Path folder = folders.facts(name());
    if (!Files.exists(folder.resolve("_SUCCESS"))) {
      System.err.println("Making the fact table " + name());
      FileUtils.deleteDirectory(folder.toFile());
      write(folder, folders);
      Files.createFile(folder.resolve("_SUCCESS"));
    }
    return folder;
  }

  @Override
  public void write(Path folder, Folders folders) throws IOException {
    String classPath = runtime() + File.pathSeparator + System.getProperty("java.class.path");
    Path log = folders.log(name());
    List<String> arguments =
        List.of(
            "-Xmx6g",
            "-cp",
            classPath,
            InIceberg.class.getName(),
            source.prepare(folders).toString(),
            folder.toString());
    Process writer = Launcher.logged(Launcher.java(arguments, log), log).start();
    if (writer.onExit().join().exitValue() != 0) {
      throw new IOException("the Iceberg table could not be made: see " + log);
    }
  }

  /** Takes the folder of the Parquet facts, and that of the table's warehouse. */
  public static void main(String[] args) throws Exception {
    SparkSession.Builder builder =
        SparkSession.builder()
            .master("local[" + Launcher.CORES + "]")
            .config("spark.ui.enabled", false)
            .config("spark.sql.sources.partitionColumnTypeInference.enabled", false);
    settings(args[1], args[1]).forEach(builder::config);
    try (SparkSession spark = builder.getOrCreate()) {
      create(spark.read().parquet(args[0]), FACTS);
    }
  }

  static Map<String, String> settings(String facts, String output) {
    Map<String, String> settings = new TreeMap<>(IcebergTables.settings("source", facts));
    settings.putAll(IcebergTables.settings("target", output));
    return settings;
  }

  /** Each task's rows are in few partitions, so they are neither shuffled nor sorted. */
  static void create(Dataset<Row> rows, String table) throws Exception {
    rows.select(
            Stream.concat(
                    Stream.of(rows.columns()).filter(name -> !PARTITIONS.contains(name)),
                    PARTITIONS.stream())
                .map(name -> col(name))
                .toArray(Column[]::new))
        .writeTo(table)
        .partitionedBy(col("app_id"), col("day"), col("hour"))
        .tableProperty("write.distribution-mode", "none")
        .tableProperty("write.spark.fanout.enabled", "true")
        .create();
  }
}
