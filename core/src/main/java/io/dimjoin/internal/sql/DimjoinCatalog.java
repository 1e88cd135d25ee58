package io.dimjoin.internal.sql;

import io.dimjoin.internal.SparkInternals;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.connector.catalog.DelegatingCatalogExtension;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.V1Table;
import org.apache.spark.sql.types.StructType;

/**
 * Spark's own catalog, except that Hive's tables over HBase are read by dimjoin. Spark cannot even
 * load their definitions without Hive's storage handler.
 */
public final class DimjoinCatalog extends DelegatingCatalogExtension {
  private static final String HANDLER = "org.apache.hadoop.hive.hbase.HBaseStorageHandler";

  private final Map<String, Table> standIns = new ConcurrentHashMap<>();

  void standIn(String database, String name, Table table) {
    standIns.put(key(database, name), table);
  }

  private static String key(String database, String name) {
    return (database + "." + name).toLowerCase(Locale.ROOT);
  }

  @Override
  public Table loadTable(Identifier name) throws NoSuchTableException {
    String database = String.join(".", name.namespace());
    Table table = standIns.get(key(database, name.name()));
    if (table != null) {
      return table;
    }
    try {
      table = super.loadTable(name);
    } catch (Exception | LinkageError e) {
      // Either the handler is missing, or it is there and HBase's MapReduce classes are missing.
      if (ExceptionUtils.getThrowableList(e).stream()
          .anyMatch(
              cause ->
                  StringUtils.containsAny(
                      cause.getMessage(), HANDLER, "org/apache/hadoop/hbase/mapred"))) {
        return hiveTable(database, name);
      }
      throw e;
    }
    if (!(table instanceof V1Table v1)) {
      return table;
    }
    CatalogTable stored = v1.v1Table();
    if (stored.properties().get("storage_handler").contains(HANDLER)) {
      return hiveTable(database, name);
    }
    // Spark 3.5 would read a catalog's table through the older interface.
    return stored.provider().exists(DimjoinSource::isNamed)
        ? OptionsTable.of(SparkInternals.toJava(stored.storage().properties()), stored.schema())
        : table;
  }

  private static Table hiveTable(String database, Identifier name) {
    return OptionsTable.of(Map.of("hive-table", database + "." + name.name()), new StructType());
  }
}
