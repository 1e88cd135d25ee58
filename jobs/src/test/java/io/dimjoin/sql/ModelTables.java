package io.dimjoin.sql;

import io.dimjoin.ByteString;
import io.dimjoin.testing.HiveOnHBase;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/**
 * Seeded rows for HBase, and the same rows as in-memory views that owe nothing to dimjoin. It uses
 * only Spark and the JDK, so that it can be submitted to any Spark.
 */
final class ModelTables {
  static final String BY_BYTES = "sql_model_bytes";
  static final String BY_NUMBER = "sql_model_numbers";

  /** Every string of up to three of these is a possible key: neighbours, prefixes and non-text. */
  private static final List<String> LETTERS = List.of("\\x00", "0", "1", "a", "é", "\\xFF");

  static final List<byte[]> KEYS = keys();
  static final int LARGEST_NUMBER = 150;

  private static final String COLUMNS = "name = v:name, score = v:score int, tags = w:";

  /** Cells are named {@code family:qualifier}. No view declares {@code v:hidden}. */
  record Stored(ByteString key, Map<String, String> cells) {}

  private ModelTables() {}

  private static List<byte[]> keys() {
    List<String> all = new ArrayList<>(List.of(""));
    for (int shorter = 0; shorter < 1 + 6 + 36; shorter++) {
      for (String letter : LETTERS) {
        all.add(all.get(shorter) + letter);
      }
    }
    // As a cell this would be null.
    all.add(1, "\\x5CN");
    return all.stream().map(key -> ByteString.parse(key).toBytes()).toList();
  }

  static List<Stored> rows(String table) {
    Stream<byte[]> keys =
        table.equals(BY_BYTES)
            ? KEYS.stream().skip(1)
            : IntStream.rangeClosed(-LARGEST_NUMBER, LARGEST_NUMBER)
                .mapToObj(n -> ByteBuffer.allocate(4).putInt(n).array());
    Random random = new Random(1);
    return keys.map(key -> new Stored(ByteString.copyOf(key), cells(random)))
        .filter(row -> !row.cells.isEmpty())
        .toList();
  }

  private static Map<String, String> cells(Random random) {
    Map<String, String> cells = new TreeMap<>();
    for (String cell : List.of("v:name", "v:score", "w:a", "w:b", "v:hidden")) {
      if (random.nextInt(5) < 2) {
        cells.put(cell, String.valueOf(random.nextInt(12)));
      }
    }
    return cells;
  }

  /** Defines {@code texts}, {@code bytes} and {@code numbers}, each in another way. */
  static void useHBase(SparkSession spark, String quorum) {
    spark.conf().set("spark.dimjoin.hbase.quorum", quorum);
    HiveOnHBase.create(
        spark,
        "sql_model",
        "texts",
        "row_key string, name string, score int, tags map<string,string>",
        ":key,v:name,v:score,w:",
        Map.of("hbase.table.name", BY_BYTES));
    spark.sql("use sql_model");
    spark.sql(
        "create table bytes using dimjoin options (table '%s', columns 'row_key = :key binary, %s')"
            .formatted(BY_BYTES, COLUMNS));
    spark
        .read()
        .format("dimjoin")
        .option("table", BY_NUMBER)
        .option("columns", "row_key = :key int binary, " + COLUMNS)
        .load()
        .createOrReplaceTempView("numbers");
  }

  /** Makes the same views over memory. */
  static void useCopies(SparkSession spark) {
    copy(spark, "texts", BY_BYTES, "string(k)");
    copy(spark, "bytes", BY_BYTES, "k");
    copy(spark, "numbers", BY_NUMBER, "n");
  }

  private static void copy(SparkSession spark, String name, String table, String key) {
    List<Row> rows = new ArrayList<>();
    for (Stored row : rows(table)) {
      Map<String, String> cells = row.cells;
      if (cells.size() > 1 || !cells.containsKey("v:hidden")) {
        int number = ByteBuffer.wrap(Arrays.copyOf(row.key.toBytes(), 4)).getInt();
        rows.add(
            RowFactory.create(
                row.key.toBytes(),
                number,
                cells.get("v:name"),
                cells.get("v:score"),
                cells.get("w:a"),
                cells.get("w:b")));
      }
    }
    spark
        .createDataFrame(
            rows,
            StructType.fromDDL("k binary, n int, name string, score string, a string, b string"))
        .selectExpr(
            key + " as row_key",
            "name",
            "int(score) as score",
            "map_filter(map('a', a, 'b', b), (k, v) -> v is not null) as tags")
        .localCheckpoint()
        .createOrReplaceTempView(name);
  }

  /** Keys repeat, and some are null, empty or not in the tables. */
  static Dataset<Row> facts(SparkSession spark) {
    Random random = new Random(2);
    List<Row> rows = new ArrayList<>();
    for (int i = 0; i < 300; i++) {
      boolean keyed = random.nextInt(10) > 0;
      byte[] key = KEYS.get(random.nextInt(1 + random.nextInt(KEYS.size())));
      int number = random.nextInt(-LARGEST_NUMBER - 9, LARGEST_NUMBER + 9);
      rows.add(RowFactory.create(i, keyed ? key : null, keyed ? number : null, random.nextInt(12)));
    }
    return spark
        .createDataFrame(
            rows, StructType.fromDDL("id int, bytes_key binary, numbers_key int, size int"))
        .selectExpr("*", "string(bytes_key) as texts_key");
  }
}
