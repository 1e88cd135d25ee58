package io.dimjoin.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimjoin.ByteString;
import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.HBaseSettings;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;

/** Tables in the shared HBase, with families {@code v} and {@code w} that keep 10 versions. */
final class Tables {
  static final DimensionColumn NAME = DimensionColumn.of("name", "v:name");

  private Tables() {}

  static Admin admin() throws IOException {
    return Shared.hbase().connection().getAdmin();
  }

  static byte[] bytes(String escaped) {
    return ByteString.parse(escaped).toBytes();
  }

  static TableName create(String name, String... splits) throws IOException {
    TableDescriptorBuilder table = TableDescriptorBuilder.newBuilder(TableName.valueOf(name));
    for (String family : List.of("v", "w")) {
      // A get searches its block cell by cell, so small blocks make these tests much quicker.
      table.setColumnFamily(
          ColumnFamilyDescriptorBuilder.newBuilder(bytes(family))
              .setMaxVersions(10)
              .setBlocksize(1024)
              .build());
    }
    try (Admin admin = admin()) {
      if (splits.length == 0) {
        admin.createTable(table.build());
      } else {
        admin.createTable(
            table.build(), Arrays.stream(splits).map(Tables::bytes).toArray(byte[][]::new));
      }
    }
    return TableName.valueOf(name);
  }

  /** A row of {@code family:qualifier=value} cells. */
  static Put row(String key, String... cells) {
    return rowAt(Long.MAX_VALUE, key, cells);
  }

  static Put rowAt(long time, String key, String... cells) {
    Put put = new Put(bytes(key)).setDurability(Durability.SKIP_WAL);
    for (String cell : cells) {
      String[] parts = cell.split("[:=]", 3);
      put.addColumn(bytes(parts[0]), bytes(parts[1]), time, parts[2].getBytes(UTF_8));
    }
    return put;
  }

  static void put(String name, List<Put> rows) throws IOException {
    try (Table table = Shared.hbase().connection().getTable(TableName.valueOf(name))) {
      for (int from = 0; from < rows.size(); from += 4000) {
        table.put(rows.subList(from, Math.min(rows.size(), from + 4000)));
      }
    }
  }

  static String key(int number) {
    return "k" + Integer.toString(1_000_000 + number).substring(1);
  }

  static List<String> keys(int count, int stride) {
    return IntStream.range(0, count).mapToObj(i -> key(i * stride)).toList();
  }

  /** Rows from {@code k000000} on, each with a {@link #NAME}. */
  static Dimension numbered(String table, int rows, IntFunction<String> name, String... splits)
      throws IOException {
    create(table, splits);
    put(
        table,
        IntStream.range(0, rows).mapToObj(i -> row(key(i), "v:name=" + name.apply(i))).toList());
    return Dimension.of(table, NAME);
  }

  static Dataset<Row> facts(List<String> keys) {
    return Shared.spark().createDataset(keys, Encoders.STRING()).toDF("id");
  }

  static DimensionLoader loader() {
    return loader(Shared.hbase().settings());
  }

  static DimensionLoader loader(HBaseSettings settings) {
    return new DimensionLoader(Shared.spark(), settings);
  }

  /** Names no quorum: a snapshot needs none. */
  static HBaseSettings forSnapshots(Path links) {
    return forSnapshots("file:" + links);
  }

  static HBaseSettings forSnapshots(String links) {
    String root = Shared.hbase().cluster().getConfiguration().get("hbase.rootdir");
    return HBaseSettings.DEFAULTS
        .withProperty("hbase.rootdir", root)
        .withProperty("hbase.fs.tmp.dir", links);
  }
}
