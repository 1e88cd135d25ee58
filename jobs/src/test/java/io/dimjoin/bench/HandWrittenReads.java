package io.dimjoin.bench;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.commons.collections4.IteratorUtils;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.RegionLocator;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.Pair;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.TaskCompletionListener;

/** The hand-written job's reads: on the executors, of just the cells needed, as strings. */
final class HandWrittenReads {
  static final int SCAN_ROWS = 5000;
  private static final int BATCH = 2000;
  private static final byte[] FAMILY = Bytes.toBytes(Lookup.FAMILY);

  private static Connection connection;

  private HandWrittenReads() {}

  static Dataset<Row> get(Dataset<Row> keySource, Lookup lookup) {
    return keySource
        .select(expr(lookup.key()).as("key"))
        .where(col("key").isNotNull())
        .distinct()
        .select(col("key").cast("string").as("key"))
        .sortWithinPartitions("key")
        .as(Encoders.STRING())
        .mapPartitions(
            (MapPartitionsFunction<String, Row>) keys -> getAll(keys, lookup),
            Encoders.row(schema(lookup)));
  }

  private static Iterator<Row> getAll(Iterator<String> keys, Lookup lookup) throws IOException {
    List<byte[]> qualifiers = qualifiers(lookup);
    List<Row> found = new ArrayList<>();
    try (Table table = connection().getTable(TableName.valueOf(lookup.table()))) {
      while (keys.hasNext()) {
        List<Get> batch = new ArrayList<>(BATCH);
        while (keys.hasNext() && batch.size() < BATCH) {
          Get get = new Get(Bytes.toBytes(keys.next())).setCacheBlocks(false);
          qualifiers.forEach(qualifier -> get.addColumn(FAMILY, qualifier));
          batch.add(get);
        }
        for (Result result : table.get(batch)) {
          if (!result.isEmpty()) {
            found.add(row(result, qualifiers));
          }
        }
      }
    }
    return found.iterator();
  }

  /** One task a region. */
  static Dataset<Row> scan(SparkSession spark, Lookup lookup) throws IOException {
    List<Pair<byte[], byte[]>> ranges;
    try (RegionLocator locator = connection().getRegionLocator(TableName.valueOf(lookup.table()))) {
      ranges =
          locator.getAllRegionLocations().stream()
              .map(HRegionLocation::getRegion)
              .map(region -> new Pair<>(region.getStartKey(), region.getEndKey()))
              .toList();
    }
    return spark.createDataFrame(
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(ranges, ranges.size())
            .flatMap(range -> scanRange(range, lookup)),
        schema(lookup));
  }

  private static Iterator<Row> scanRange(Pair<byte[], byte[]> range, Lookup lookup)
      throws IOException {
    List<byte[]> qualifiers = qualifiers(lookup);
    Scan scan =
        new Scan()
            .withStartRow(range.getFirst())
            .withStopRow(range.getSecond())
            .setCaching(SCAN_ROWS)
            .setCacheBlocks(false);
    qualifiers.forEach(qualifier -> scan.addColumn(FAMILY, qualifier));
    ResultScanner results =
        connection().getTable(TableName.valueOf(lookup.table())).getScanner(scan);
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> results.close());
    return IteratorUtils.transformedIterator(results.iterator(), result -> row(result, qualifiers));
  }

  private static Row row(Result result, List<byte[]> qualifiers) {
    Object[] values = new Object[1 + qualifiers.size()];
    values[0] = Bytes.toString(result.getRow());
    for (int i = 0; i < qualifiers.size(); i++) {
      values[i + 1] = Bytes.toString(result.getValue(FAMILY, qualifiers.get(i)));
    }
    return RowFactory.create(values);
  }

  private static List<byte[]> qualifiers(Lookup lookup) {
    return lookup.cells().stream().map(Bytes::toBytes).toList();
  }

  private static StructType schema(Lookup lookup) {
    StructType schema = new StructType().add("row_key", "string");
    for (String cell : lookup.cells()) {
      schema = schema.add(cell, "string");
    }
    return schema;
  }

  /** One for the whole JVM. */
  private static synchronized Connection connection() throws IOException {
    if (connection == null) {
      connection = ConnectionFactory.createConnection();
    }
    return connection;
  }
}
