package io.dimjoin.internal.hbase;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.ByteString;
import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.Encoding;
import io.dimjoin.TextFormat;
import io.dimjoin.internal.source.RowLayout;
import io.dimjoin.key.KeyFunctions;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.nio.file.Files;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.client.Result;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the examples in the tables of the cookbook. A table is known by its last headings. */
class CookbookTest {
  private static SparkSession spark;

  @BeforeAll
  static void register() {
    spark = Shared.spark().newSession();
    KeyFunctions.register(spark);
  }

  static List<Object[]> keys() throws IOException {
    return examples("fact row", "`key`", "row key");
  }

  @ParameterizedTest
  @MethodSource
  void keys(String fact, String key, String rowKey) {
    for (boolean ansi : List.of(true, false)) {
      spark.conf().set("spark.sql.ansi.enabled", ansi);
      Object value =
          spark
              .sql("select " + code(fact) + " from values (1)")
              .selectExpr(code(key))
              .first()
              .get(0);
      if (rowKey.equals("no key")) {
        assertThat(value).isNull();
      } else {
        assertThat(
                value instanceof byte[] raw ? ByteString.copyOf(raw) : ByteString.utf8("" + value))
            .isEqualTo(ByteString.parse(code(rowKey)));
      }
    }
  }

  static List<Object[]> values() throws IOException {
    return examples("type", "encoding", "cell", "value");
  }

  @ParameterizedTest
  @MethodSource
  void values(String type, String encoding, String cell, String value) {
    conversions(type, encoding, cell, "`c`", value);
  }

  static List<Object[]> conversions() throws IOException {
    return examples("type", "encoding", "cell", "`select`", "value");
  }

  @ParameterizedTest
  @MethodSource
  void conversions(String type, String encoding, String cell, String select, String value) {
    Row row =
        decode(type, encoding, cell).selectExpr("_bad", "string(" + code(select) + ")").first();
    assertThat(row.get(0)).isNull();
    assertThat(row.getString(1)).isEqualTo(value.equals("null") ? null : code(value));
  }

  static List<Object[]> badCells() throws IOException {
    return examples("type", "encoding", "cell", "expected");
  }

  @ParameterizedTest
  @MethodSource
  void badCells(String type, String encoding, String cell, String expected) {
    Row row = decode(type, encoding, cell).selectExpr("c", "_bad[0]").first();
    assertThat(row.get(0)).isNull();
    assertThat(row.getString(1)).contains("(expected " + expected);
  }

  static List<Object[]> mappings() throws IOException {
    return examples("schema", "mapping", "cells of row `7`", "columns");
  }

  @ParameterizedTest
  @MethodSource
  void mappings(String schema, String mapping, String cells, String columns) {
    Dimension dimension = HiveMapping.parse("t", code(schema), code(mapping), Map.of());
    Dataset<Row> row = decode(dimension, code(cells).split(" ")).drop("_key", "_absent", "_bad");
    assertThat(row.selectExpr("string(struct(*))").first().getString(0)).isEqualTo(code(columns));
  }

  private static Dataset<Row> decode(String type, String encoding, String cell) {
    DimensionColumn column =
        DimensionColumn.of("c", "v:c")
            .withType(DataType.fromDDL(code(type)))
            .withEncoding(Encoding.valueOf(encoding.toUpperCase(Locale.ROOT)));
    Dimension dimension = Dimension.of("t", column).withText(TextFormat.standard(ZoneOffset.UTC));
    return decode(dimension, "v:c=" + code(cell));
  }

  private static Dataset<Row> decode(Dimension dimension, String... cells) {
    List<Cell> row = new ArrayList<>();
    for (String cell : cells) {
      String[] parts = cell.split("[:=]", 3);
      row.add(new KeyValue(bytes("7"), bytes(parts[0]), bytes(parts[1]), 1, bytes(parts[2])));
    }
    StructType schema = RowLayout.schema(dimension.columns());
    Object decoded = new RowDecoder(dimension, dimension.columns()).decode(Result.create(row));
    return spark.createDataFrame(
        List.of((Row) CatalystTypeConverters.convertToScala(decoded, schema)), schema);
  }

  private static byte[] bytes(String text) {
    return ByteString.parse(text).toBytes();
  }

  private static String code(String text) {
    return text.equals("empty") ? "" : StringUtils.unwrap(text, '`');
  }

  private static List<Object[]> examples(String... headings) throws IOException {
    List<Object[]> examples = new ArrayList<>();
    boolean inTable = false;
    for (String line : Files.readAllLines(Shared.PROJECT.resolve("docs/cookbook.md"))) {
      if (!line.startsWith("|")) {
        inTable = false;
      } else if (!line.startsWith("|---")) {
        String[] all = Arrays.stream(line.split("\\|")).map(String::strip).toArray(String[]::new);
        String[] last =
            Arrays.copyOfRange(all, Math.max(0, all.length - headings.length), all.length);
        if (inTable) {
          examples.add(last);
        }
        inTable |= Arrays.equals(last, headings);
      }
    }
    return examples;
  }
}
