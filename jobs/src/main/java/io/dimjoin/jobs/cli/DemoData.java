package io.dimjoin.jobs.cli;

import io.dimjoin.internal.hbase.LocalHBase;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.spark.sql.SparkSession;

/**
 * Made-up tables for the jobs in {@code conf/}: three days of two apps' events, and their devices.
 */
final class DemoData {
  /** The last of the three days. */
  static final String DAY = "20180303";

  private static final int DEVICES = 500;
  private static final List<String> CITIES = List.of("Beijing", "Shanghai", "Chengdu", "Harbin");

  private DemoData() {}

  /**
   * Writes {@code tmp.db/ods_app_hour} under the warehouse, and the table {@code app_uuid_info}.
   */
  static void make(SparkSession spark, LocalHBase hbase, Path warehouse) throws IOException {
    spark
        .range(0, 9_000, 1, 1)
        .selectExpr(
            // Some events have no device, and a tenth name one that HBase does not have.
            "if(id % 97 = 5, null, substr(sha1(string(pmod(hash(id), "
                + DEVICES * 11 / 10
                + "))), 1, 38)) as tmp_id",
            "md5(string(id)) as uuid",
            "concat('eg', id % 1000) as eguan_id",
            "concat('device-', id % 700) as device_id",
            "element_at(array('launch', 'view', 'click', 'pay'), int(pmod(hash(id, 1), 4)) + 1) as event",
            "if(id % 2 = 0, '6069', '7001') as app_id",
            "string(" + DAY + " - id div 3000) as day",
            "lpad(id % 3, 2, '0') as hour")
        .write()
        .partitionBy("app_id", "day", "hour")
        .parquet(warehouse.resolve("tmp.db/ods_app_hour").toString());
    byte[] family = Bytes.toBytes("v");
    List<Put> rows = new ArrayList<>();
    for (int device = 0; device < DEVICES; device++) {
      Put row =
          new Put(Bytes.toBytes(DigestUtils.sha1Hex(String.valueOf(device)).substring(0, 38)))
              .addColumn(
                  family, Bytes.toBytes("int_20"), Bytes.toBytes(String.valueOf(device % 20)))
              .addColumn(
                  family, Bytes.toBytes("city"), Bytes.toBytes(CITIES.get(device % CITIES.size())));
      if (device % 5 != 0) {
        row.addColumn(
            family, Bytes.toBytes("score"), Bytes.toBytes(String.valueOf(device * 37 % 1000)));
      }
      rows.add(row);
    }
    try (Table table = hbase.connection().getTable(hbase.createTable("app_uuid_info", "v"))) {
      table.put(rows);
    }
  }
}
