package io.dimjoin.sql;

import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.util.Bytes;

/** Puts {@link ModelTables} into the shared HBase, in three regions each. */
final class ModelInHBase {
  private ModelInHBase() {}

  /** Returns the quorum. */
  static String load() throws IOException {
    try (Admin admin = Shared.hbase().connection().getAdmin()) {
      for (String name : List.of(ModelTables.BY_BYTES, ModelTables.BY_NUMBER)) {
        TableName table = TableName.valueOf(name);
        if (!admin.tableExists(table)) {
          admin.createTable(
              TableDescriptorBuilder.newBuilder(table)
                  .setColumnFamily(ColumnFamilyDescriptorBuilder.of("v"))
                  .setColumnFamily(ColumnFamilyDescriptorBuilder.of("w"))
                  .build(),
              new byte[][] {Bytes.toBytes("1"), Bytes.toBytes("a0")});
          fill(table);
        }
      }
    }
    return Shared.hbase().quorum();
  }

  private static void fill(TableName name) throws IOException {
    List<Put> puts = new ArrayList<>();
    for (ModelTables.Stored row : ModelTables.rows(name.getNameAsString())) {
      Put put = new Put(row.key().toBytes());
      row.cells()
          .forEach(
              (cell, text) ->
                  put.addColumn(
                      Bytes.toBytes(cell.substring(0, 1)),
                      Bytes.toBytes(cell.substring(2)),
                      Bytes.toBytes(text)));
      puts.add(put);
    }
    try (Table table = Shared.hbase().connection().getTable(name)) {
      table.put(puts);
    }
  }
}
