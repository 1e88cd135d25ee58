package io.dimjoin.testing;

import io.dimjoin.jobs.config.TableLocation;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.spark.Spark3Util;
import org.apache.iceberg.spark.actions.SparkActions;
import org.apache.spark.sql.SparkSession;

/** Iceberg tables for tests, in Hadoop catalogs of the shared Spark session. */
public final class IcebergTables {
  private static final AtomicInteger TABLES = new AtomicInteger();
  private static Path warehouse;

  private IcebergTables() {}

  /** The folder of the catalog {@code ice}. */
  public static synchronized Path warehouse() {
    if (warehouse == null) {
      warehouse = Shared.folder("iceberg");
    }
    return warehouse;
  }

  /** The jar that the tests have. */
  public static Path runtime() {
    return Path.of(
        URI.create(Table.class.getProtectionDomain().getCodeSource().getLocation().toString()));
  }

  /** A name that no table has yet. */
  public static String newName() {
    return newName("ice", warehouse().toString());
  }

  /** On S3 it is in a Hive catalog, because a Hadoop catalog needs an atomic rename. */
  public static String newName(Storage storage) throws IOException {
    if (storage == Storage.LOCAL) {
      return newName();
    }
    String catalog = "ice_" + storage.name().toLowerCase(Locale.ROOT);
    String name = newName(catalog, storage.path(warehouse()).toString());
    if (storage != Storage.S3) {
      return name;
    }
    String setting = "spark.sql.catalog." + catalog;
    Shared.spark().conf().set(setting + ".type", "hive");
    // The embedded metastore has no tables for locks.
    Shared.spark().conf().set(setting + ".hadoop.iceberg.engine.hive.lock-enabled", false);
    Shared.spark()
        .sql(
            "create database if not exists on_s3 location '%s'"
                .formatted(storage.path(warehouse())));
    return name.replace(".db.", ".on_s3.");
  }

  public static String newName(String catalog, String folder) {
    settings(catalog, folder).forEach(Shared.spark().conf()::set);
    return catalog + ".db.t" + TABLES.incrementAndGet();
  }

  /** What Spark needs for a Hadoop catalog that shows other writers' commits at once. */
  public static Map<String, String> settings(String catalog, String folder) {
    String name = "spark.sql.catalog." + catalog;
    return Map.of(
        name,
        "org.apache.iceberg.spark.SparkCatalog",
        name + ".type",
        "hadoop",
        name + ".warehouse",
        folder,
        name + ".cache-enabled",
        "false");
  }

  public static TableLocation.Catalog location(String name) {
    return new TableLocation.Catalog(List.of(name.split("\\.")));
  }

  public static Table load(SparkSession spark, String name) {
    String[] parts = name.split("\\.", 2);
    return Spark3Util.loadIcebergCatalog(spark, parts[0])
        .loadTable(TableIdentifier.parse(parts[1]));
  }

  /** Replaces every data file. */
  public static void compact(SparkSession spark, String name) {
    SparkActions.get(spark)
        .rewriteDataFiles(load(spark, name))
        .option("rewrite-all", "true")
        .execute();
  }

  /** Leaves only the current snapshot, and deletes the files of the others. */
  public static void expire(SparkSession spark, String name) {
    load(spark, name).expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
  }
}
