package io.dimjoin.bench;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;

/** A partitioned folder as DuckDB reads it, which shares no code with any contender. */
final class ParquetTable implements AutoCloseable {
  private final List<Path> files;
  private final Connection duckDb;
  private final Statement statement;
  private final String from;
  private final boolean isIceberg;

  /**
   * Equal for tables with the same rows, in any order and any files.
   *
   * @param columns a digest of the names and types, in order
   * @param values the sum of each row's hash, partition values included
   */
  record Checksum(long rows, String columns, String values) {}

  ParquetTable(Path folder) throws IOException, SQLException {
    try (Stream<Path> paths = Files.walk(folder)) {
      files =
          paths
              .filter(Files::isRegularFile)
              .filter(
                  file -> !folder.relativize(file).toString().matches("(.*/)?([._]|metadata/).*"))
              .sorted()
              .toList();
    }
    from =
        files.stream()
            .map(DuckDb::quote)
            .collect(
                joining(
                    ", ",
                    " from read_parquet([",
                    "], hive_partitioning = true, hive_types_autocast = false)"));
    isIceberg = Files.exists(folder.resolve("db/events/metadata"));
    duckDb = DriverManager.getConnection("jdbc:duckdb:");
    statement = duckDb.createStatement();
  }

  Connection duckDb() {
    return duckDb;
  }

  long bytes() {
    return files.stream().mapToLong(file -> file.toFile().length()).sum();
  }

  Checksum checksum() throws SQLException {
    // Iceberg finds columns by id, so a file may have its partition columns in any place.
    return checksumOf(
        isIceberg
            ? "select * exclude (app_id, day, hour), app_id, day, hour from source"
            : "from source");
  }

  /** Of the result of a query, in which this table is called {@code source}. */
  Checksum checksumOf(String query) throws SQLException {
    String result = " from (with source as not materialized (" + from + ") " + query + ")";
    String columns = DigestUtils.sha256Hex(String.join(",", columns(result))).substring(0, 12);
    try (ResultSet total =
        statement.executeQuery("select count(*), sum(hash(*columns(*)))" + result)) {
      total.next();
      return new Checksum(total.getLong(1), columns, total.getString(2));
    }
  }

  /** The measures of a fact table, in a line. */
  String shape(Devices devices) throws SQLException {
    if (!columns(from).contains("tmp_id VARCHAR")) {
      return String.format(Locale.ROOT, "%,d files, %,d MB", files.size(), bytes() / 1_000_000);
    }
    long rows = 0;
    long keys = 0;
    long knownRows = 0;
    long knownKeys = 0;
    try (ResultSet counts =
        statement.executeQuery("select tmp_id, count(*)" + from + " group by 1")) {
      while (counts.next()) {
        keys++;
        rows += counts.getLong(2);
        if (devices.isKnown(counts.getString(1))) {
          knownKeys++;
          knownRows += counts.getLong(2);
        }
      }
    }
    return String.format(
        Locale.ROOT,
        "%,d rows, %d + 3 columns, %,d files, %,d MB, %,d keys (%,d known), %.1f%% of rows match",
        rows,
        columns(from).size() - 3,
        files.size(),
        bytes() / 1_000_000,
        keys,
        knownKeys,
        100.0 * knownRows / rows);
  }

  private List<String> columns(String from) throws SQLException {
    List<String> columns = new ArrayList<>();
    try (ResultSet described = statement.executeQuery("describe select *" + from)) {
      while (described.next()) {
        columns.add(described.getString("column_name") + " " + described.getString("column_type"));
      }
    }
    return columns;
  }

  @Override
  public void close() throws SQLException {
    duckDb.close();
  }
}
