package io.dimjoin.bench;

import java.io.Serializable;
import java.util.List;

/**
 * One join, which every contender carries out in its own way.
 *
 * @param key the column that holds the row key, or SQL for it that Spark and DuckDB both read
 * @param cells the qualifiers to add as columns
 * @param type {@code left} or {@code inner}
 */
record Lookup(String table, String key, List<String> cells, String type) implements Serializable {
  static final String FAMILY = "v";

  static Lookup device(String table, String type) {
    return new Lookup(table, "tmp_id", List.of("int_20", "city", "score"), type);
  }

  static String sqlType(String cell) {
    return cell.equals("score") || cell.startsWith("points") ? "bigint" : "string";
  }

  /** Whether the table is a Parquet file for all contenders, and is not in HBase. */
  boolean isFile() {
    return table.equals(DimensionTable.DEVICE_FILE);
  }

  /** Whether each fact row takes the version of its own {@code event_time}. */
  boolean isAsOf() {
    return table.equals(DimensionTable.DEVICE_VERSIONS);
  }

  String keyType() {
    return table.equals(OtherShapes.NUMBERED) ? "bigint" : "string";
  }

  static Lookup parse(String argument) {
    String[] parts = argument.split(":");
    return new Lookup(parts[0], parts[1], List.of(parts[2].split(",")), parts[3]);
  }

  String toArgument() {
    return String.join(":", table, key, String.join(",", cells), type);
  }
}
