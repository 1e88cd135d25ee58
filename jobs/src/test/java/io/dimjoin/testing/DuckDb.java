package io.dimjoin.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A Parquet reader that shares no code with the one that wrote the files. */
public final class DuckDb {
  /**
   * The row {@code t} as text. Parquet has several ways to store an instant, and DuckDB shows UTC's
   * offset for only some of them.
   */
  public static final String WHOLE_ROW = "replace(cast(t as varchar), '+00', '')";

  private DuckDb() {}

  /** A sorted line for each row, as {@link Sandbox#lines} gives. */
  public static List<String> lines(String query) throws SQLException {
    try (Connection connection = DriverManager.getConnection("jdbc:duckdb:");
        Statement statement = connection.createStatement()) {
      statement.execute("set TimeZone = 'UTC'");
      ResultSet rows = statement.executeQuery(query);
      List<String> lines = new ArrayList<>();
      while (rows.next()) {
        List<String> values = new ArrayList<>();
        for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
          values.add(rows.getString(i));
        }
        lines.add(String.join("|", values));
      }
      Collections.sort(lines);
      return lines;
    }
  }

  /** Writes a query's rows as a Parquet file, with options such as {@code compression zstd}. */
  public static void write(Path file, String query, String... options)
      throws IOException, SQLException {
    Files.createDirectories(file.getParent());
    String more = Stream.of(options).map(option -> ", " + option).collect(Collectors.joining());
    try (Connection connection = DriverManager.getConnection("jdbc:duckdb:");
        Statement statement = connection.createStatement()) {
      statement.execute("set TimeZone = 'UTC'");
      statement.execute("copy (%s) to '%s' (format parquet%s)".formatted(query, file, more));
    }
  }

  /** A table of the Parquet files that match a glob, without columns from their paths. */
  public static String files(Object glob) {
    return "read_parquet('" + glob.toString().replace("'", "''") + "', hive_partitioning = false)";
  }
}
