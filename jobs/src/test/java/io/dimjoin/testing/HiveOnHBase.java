package io.dimjoin.testing;

import io.dimjoin.spark.SparkInternals;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.FieldSchema;
import org.apache.hadoop.hive.metastore.api.SerDeInfo;
import org.apache.hadoop.hive.metastore.api.StorageDescriptor;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.ql.metadata.Hive;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.apache.thrift.TException;
import scala.Function0;

/** Leaves in the metastore what Hive's {@code CREATE EXTERNAL TABLE ... STORED BY} leaves. */
public final class HiveOnHBase {
  private static final String PACKAGE = "org.apache.hadoop.hive.hbase.";

  private HiveOnHBase() {}

  /** Makes the database where it is missing. The HBase table is the caller's to make. */
  public static void create(
      SparkSession spark,
      String database,
      String table,
      String schemaDdl,
      String mapping,
      Map<String, String> tableProperties) {
    create(
        spark,
        database,
        table,
        schemaDdl,
        Map.of("hbase.columns.mapping", mapping),
        tableProperties);
  }

  /** With all of {@code SERDEPROPERTIES}, the mapping included. */
  public static void create(
      SparkSession spark,
      String database,
      String table,
      String schemaDdl,
      Map<String, String> serdeProperties,
      Map<String, String> tableProperties) {
    spark.sql("create database if not exists `" + database + "`");
    SerDeInfo serde = new SerDeInfo(null, PACKAGE + "HBaseSerDe", new HashMap<>(serdeProperties));
    serde.putToParameters("serialization.format", "1");
    StorageDescriptor storage = new StorageDescriptor();
    storage.setSerdeInfo(serde);
    storage.setNumBuckets(-1);
    storage.setCols(
        Arrays.stream(StructType.fromDDL(schemaDdl).fields())
            .map(field -> new FieldSchema(field.name(), field.dataType().catalogString(), null))
            .toList());
    Table record = new Table();
    record.setDbName(database);
    record.setTableName(table);
    record.setTableType("EXTERNAL_TABLE");
    record.setSd(storage);
    record.setPartitionKeys(new ArrayList<>());
    record.setParameters(new HashMap<>(tableProperties));
    record.putToParameters("EXTERNAL", "TRUE");

    Object client =
        SparkInternals.call(spark.sharedState().externalCatalog().unwrapped(), "client");
    Function0<Table> store = () -> store(record);
    SparkInternals.call(client, "withHiveState", store);
  }

  /**
   * Changes the mapping of a table that exists. Creating a table would load its handler's class;
   * altering one does not.
   */
  private static Table store(Table record) {
    try {
      IMetaStoreClient metastore = Hive.get(false).getMSC();
      if (!metastore.tableExists(record.getDbName(), record.getTableName())) {
        metastore.createTable(record);
      }
      Table stored = metastore.getTable(record.getDbName(), record.getTableName());
      stored.getSd().setSerdeInfo(record.getSd().getSerdeInfo());
      stored.putToParameters("storage_handler", PACKAGE + "HBaseStorageHandler");
      metastore.alter_table(stored.getDbName(), stored.getTableName(), stored);
      return stored;
    } catch (HiveException | TException e) {
      throw new IllegalStateException(e);
    }
  }
}
