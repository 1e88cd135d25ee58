package io.dimjoin.bench;

import static java.util.stream.Collectors.joining;

import io.dimjoin.bench.Contender.Platform;
import io.dimjoin.bench.Contender.Role;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Properties;
import org.duckdb.DuckDBAppender;
import org.duckdb.DuckDBConnection;

/**
 * The job in DuckDB, through its JDBC driver. It is given each dimension as a typed Parquet file,
 * so it pays nothing for HBase.
 */
public final class DuckDb {
  private static final String PROPERTY_PREFIX = "duckdb.";

  private DuckDb() {}

  static Contender contender(Role role, Task task) {
    return new Contender(
        "DuckDB, dimension as a file",
        role,
        task,
        null,
        Platform.JVM,
        DuckDb.class.getName(),
        setting ->
            List.of(
                """
                copy (with source as not materialized (
                        from read_parquet(%s, hive_partitioning = true, hive_types_autocast = false))
                      %s)
                to %s (format parquet, compression snappy, partition_by (app_id, day, hour))
                """
                    .formatted(
                        quote(setting.facts().resolve("*/*/*/*.parquet")),
                        query(task, setting.folders()),
                        quote(setting.output()))));
  }

  /** The task's joins, on facts that are called {@code source}. */
  static String query(Task task, Folders folders) throws IOException {
    StringBuilder cells = new StringBuilder();
    StringBuilder joins = new StringBuilder();
    for (Lookup lookup : task.lookups()) {
      lookup.cells().forEach(cell -> cells.append(cell).append(", "));
      joins.append(
          " %s join read_parquet(%s) %s on %s = %3$s.row_key%s"
              .formatted(
                  (lookup.isAsOf() ? "asof " : "") + lookup.type(),
                  quote(prepare(lookup, folders)),
                  lookup.table(),
                  lookup.key(),
                  lookup.isAsOf() ? " and event_time >= written" : ""));
    }
    return "select source.* exclude (app_id, day, hour), %s app_id, day, hour from source %s"
        .formatted(cells, joins);
  }

  /** A file of all the table's rows, written first unless an earlier run finished doing so. */
  static Path prepare(Lookup lookup, Folders folders) throws IOException {
    Path file = folders.dimension(lookup);
    if (Files.exists(file)) {
      return file;
    }
    System.err.println("Making a Parquet file of the table " + lookup.table());
    DimensionTable table = DimensionTable.named(lookup.table(), folders.scale());
    // As the table itself, the file has the columns that the job does not read too.
    List<String> cells = lookup.isFile() ? List.copyOf(table.cells().keySet()) : lookup.cells();
    List<Long> times = table.times(cells.get(0));
    Path draft = Files.createDirectories(file.getParent()).resolve("draft");
    try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
        Statement statement = duckDb.createStatement()) {
      statement.execute(
          cells.stream()
              .map(cell -> ", " + cell + " " + Lookup.sqlType(cell))
              .collect(
                  joining(
                      "",
                      "create table dimension(row_key " + lookup.keyType(),
                      ", written bigint)")));
      try (DuckDBAppender appender = ((DuckDBConnection) duckDb).createAppender("dimension")) {
        for (int row = 0; row < table.rows(); row++) {
          for (int version = 0; version < times.size(); version++) {
            append(appender.beginRow(), lookup.keyType(), table.key().apply(row));
            for (String cell : cells) {
              append(appender, Lookup.sqlType(cell), table.text(cell, row, version));
            }
            appender.append(times.get(version).longValue()).endRow();
          }
        }
      }
      statement.execute(
          "copy (select * %s from dimension) to %s (format parquet)"
              .formatted(lookup.isAsOf() ? "" : "exclude (written)", quote(draft)));
    } catch (SQLException e) {
      throw new IOException("Cannot write " + file, e);
    }
    return Files.move(draft, file);
  }

  private static void append(DuckDBAppender row, String type, String text) throws SQLException {
    if (type.equals("bigint")) {
      row.append(Long.parseLong(text));
    } else {
      row.append(text);
    }
  }

  static String quote(Path path) {
    return "'" + path.toString().replace("'", "''") + "'";
  }

  /** Takes one statement. A system property {@code duckdb.NAME} overrides the setting NAME. */
  public static void main(String[] args) throws SQLException {
    Properties settings = new Properties();
    settings.put("threads", String.valueOf(Launcher.CORES));
    settings.put("memory_limit", "14GB");
    settings.put("preserve_insertion_order", "false");
    settings.put("partitioned_write_max_open_files", "4");
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith(PROPERTY_PREFIX)) {
        settings.put(name.substring(PROPERTY_PREFIX.length()), System.getProperty(name));
      }
    }
    try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
        Statement statement = duckDb.createStatement()) {
      for (String name : settings.stringPropertyNames()) {
        statement.execute("set %s = '%s'".formatted(name, settings.get(name)));
      }
      statement.execute(args[0]);
    }
  }
}
