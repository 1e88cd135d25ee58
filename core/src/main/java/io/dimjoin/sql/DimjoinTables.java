package io.dimjoin.sql;

import io.dimjoin.Dimension;
import io.dimjoin.HBaseSettings;
import io.dimjoin.spark.CaseClasses;
import io.dimjoin.spark.Names;
import io.dimjoin.spark.SparkInternals;
import io.dimjoin.sql.scan.HBaseTable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.Option;

/** Dimensions as tables, for Java programs. */
public final class DimjoinTables {
  private DimjoinTables() {}

  /** What {@code format("dimjoin")} gives for the same definition. Nothing is read yet. */
  public static Dataset<Row> read(SparkSession spark, Dimension dimension, HBaseSettings hbase) {
    return read(spark, new HBaseTable(dimension, hbase));
  }

  static Dataset<Row> read(SparkSession spark, Table table) {
    return CaseClasses.dataset(
        spark, DataSourceV2Relation.create(table, Option.empty(), Option.empty()));
  }

  /** Sets the session's {@code spark.dimjoin.hbase.*}, for tables with no settings of their own. */
  public static void useByDefault(SparkSession spark, HBaseSettings hbase) {
    TableOptions.sessionSettings(hbase).forEach(spark.conf()::set);
  }

  /**
   * Makes a Hive table's name stand for a dimension, in a session with {@link DimjoinExtensions}.
   * Where that has another extension's catalog, only the name without its database does.
   */
  public static void standIn(
      SparkSession spark, String database, String table, Dimension dimension, HBaseSettings hbase) {
    if (catalog(spark) instanceof DimjoinCatalog catalog) {
      catalog.standIn(database, table, new HBaseTable(dimension, hbase));
    } else {
      read(spark, dimension, hbase).createOrReplaceTempView(Names.quote(table));
    }
  }

  /** The catalog manager is a class in some releases and an interface in others. */
  private static Object catalog(SparkSession spark) {
    return SparkInternals.call(spark.sessionState().catalogManager(), "catalog", "spark_catalog");
  }
}
