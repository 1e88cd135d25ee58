package io.dimjoin.jobs.metastore;

import static io.dimjoin.internal.SparkInternals.callNamed;
import static io.dimjoin.internal.SparkInternals.seq;

import io.dimjoin.DimjoinException;
import io.dimjoin.internal.SparkInternals;
import io.dimjoin.jobs.config.TableLocation;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.catalog.CatalogStorageFormat;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTable$;
import org.apache.spark.sql.catalyst.catalog.CatalogTableType;
import org.apache.spark.sql.catalyst.catalog.ExternalCatalog;
import org.apache.spark.sql.catalyst.catalog.SessionCatalog;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/**
 * One table's entry in the metastore. It goes through Spark's catalog and builds no SQL, so names,
 * values and paths need no quoting.
 */
final class MetastoreClient {
  private static final String PARQUET = "org.apache.hadoop.hive.ql.io.parquet.";

  /** By name, since Spark may load Hive's classes apart from ours. */
  private static final Set<String> REFUSALS =
      Set.of(
          "AnalysisException",
          "IllegalArgumentException",
          "InvalidObjectException",
          "InvalidOperationException",
          "ParseException",
          "UnsupportedOperationException");

  private final SparkSession spark;
  private final String database;
  private final String table;

  MetastoreClient(SparkSession spark, TableLocation.Table name) {
    this.spark = spark;
    this.database = name.database().toLowerCase(Locale.ROOT);
    this.table = name.name().toLowerCase(Locale.ROOT);
  }

  /** Empty if there is no such table; refuses one that is not partitioned, plain Parquet. */
  Optional<HiveTable> table() {
    return attempt(
        "read",
        () ->
            external().tableExists(database, table)
                ? Optional.of(new HiveTable(this, external().getTable(database, table)))
                : Optional.empty());
  }

  /** Where the table would be created. */
  Path defaultLocation() {
    if (!attempt("find the database of", () -> external().databaseExists(database))) {
      throw DimjoinException.invalid(
          "There is no database '%s' for table %s. Create it first.".formatted(database, this));
    }
    return attempt("locate", () -> new Path(session().defaultTablePath(identifier())));
  }

  /** External, so that dropping it deletes nothing. Does nothing if the table exists. */
  void create(StructType data, StructType partitions) {
    Object storage =
        callNamed(
            CatalogStorageFormat.empty(),
            "copy",
            Map.of(
                "locationUri", Option.apply(defaultLocation().toUri()),
                "inputFormat", Option.apply(PARQUET + "MapredParquetInputFormat"),
                "outputFormat", Option.apply(PARQUET + "MapredParquetOutputFormat"),
                "serde", Option.apply(PARQUET + "serde.ParquetHiveSerDe")));
    StructType schema = data;
    for (StructField column : partitions.fields()) {
      schema = schema.add(column);
    }
    CatalogTable definition =
        (CatalogTable)
            callNamed(
                CatalogTable$.MODULE$,
                "apply",
                Map.of(
                    "identifier", identifier(),
                    "tableType", CatalogTableType.EXTERNAL(),
                    "storage", storage,
                    "schema", schema,
                    "provider", Option.apply("hive"),
                    "partitionColumnNames", seq(List.of(partitions.fieldNames())),
                    "createVersion", spark.version(),
                    "tracksPartitionsInCatalog", true));
    define("create", () -> session().createTable(definition, true, false));
  }

  void setColumns(StructType data) {
    define("change the columns of", () -> external().alterTableDataSchema(database, table, data));
  }

  /** Clears the table's statistics, and what this session has cached of it. */
  void refresh(HiveTable hive) {
    change(
        "refresh",
        () -> {
          // Spark keeps Hive's own counts, such as numRows, apart from the other properties.
          if (!hive.definition().ignoredProperties().isEmpty()) {
            Map<String, Object> none = Map.of("ignoredProperties", SparkInternals.map(Map.of()));
            external()
                .alterTable(
                    (CatalogTable) callNamed(external().getTable(database, table), "copy", none));
          }
          if (hive.definition().stats().isDefined()) {
            external().alterTableStats(database, table, Option.empty());
          }
          spark.catalog().refreshTable(identifier().quotedString());
        });
  }

  /** The table's name, in lower case, as the metastore stores it. */
  @Override
  public String toString() {
    return database + "." + table;
  }

  /** Calls a method of Spark's catalog that takes the database and the table first. */
  Object call(String method, Object... rest) {
    return SparkInternals.call(
        external(), method, ArrayUtils.addAll(new Object[] {database, table}, rest));
  }

  private TableIdentifier identifier() {
    return new TableIdentifier(table, Option.apply(database));
  }

  private SessionCatalog session() {
    return spark.sessionState().catalog();
  }

  private ExternalCatalog external() {
    return session().externalCatalog();
  }

  /** Reports columns that Hive rejects as refused data. Other failures are worth a retry. */
  private void define(String action, Runnable call) {
    try {
      change(action, call);
    } catch (DimjoinException e) {
      Throwable reason = ExceptionUtils.getRootCause(e);
      if (!REFUSALS.contains(reason.getClass().getSimpleName())) {
        throw e;
      }
      throw new DimjoinException(
          DimjoinException.Kind.DATA_REFUSED,
          ("The metastore refuses to %s table %s: %s. Cast, rename or drop the column in the job,"
                  + " or change the table in Hive.")
              .formatted(action, this, StringUtils.normalizeSpace(reason.getMessage())),
          e);
    }
  }

  void change(String action, Runnable call) {
    attempt(action, Executors.callable(call));
  }

  <T> T attempt(String action, Callable<T> call) {
    try {
      return call.call();
    } catch (DimjoinException e) {
      throw e;
    } catch (Exception e) {
      throw DimjoinException.unavailable(
          "The metastore could not %s table %s: %s"
              .formatted(action, this, ExceptionUtils.getRootCauseMessage(e)),
          e);
    }
  }
}
