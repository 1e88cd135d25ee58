package io.dimjoin.jobs.warehouse;

import static io.dimjoin.jobs.warehouse.ScalaValues.callNamed;
import static io.dimjoin.jobs.warehouse.ScalaValues.seq;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.Location;
import io.dimjoin.spark.SparkInternals;
import java.util.Collection;
import java.util.HashMap;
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
import org.apache.spark.sql.catalyst.catalog.CatalogTablePartition;
import org.apache.spark.sql.catalyst.catalog.CatalogTablePartition$;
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
public final class Metastore {
  private static final String PARQUET = "org.apache.hadoop.hive.ql.io.parquet.";

  /** The metastore takes a partition's values as a pattern; these are left in by its escaping. */
  private static final String PATTERN_CHARACTERS = "$|+()}";

  /** By name, since Spark may load Hive's classes apart from ours. */
  private static final Set<String> REFUSALS =
      Set.of(
          "AnalysisException",
          "IllegalArgumentException",
          "InvalidObjectException",
          "InvalidOperationException",
          "ParseException",
          "UnsupportedOperationException");

  /**
   * A partition as registered.
   *
   * @param values unescaped, in the order of the partition columns
   */
  public record Registered(List<String> values, Path location, boolean isParquet) {}

  private final SparkSession spark;
  private final String database;
  private final String table;

  public Metastore(SparkSession spark, Location.Table name) {
    this.spark = spark;
    this.database = name.database().toLowerCase(Locale.ROOT);
    this.table = name.name().toLowerCase(Locale.ROOT);
  }

  /** Empty where there is no such table; refuses one that is not partitioned, plain Parquet. */
  public Optional<HiveTable> table() {
    return attempt(
        "read",
        () ->
            external().tableExists(database, table)
                ? Optional.of(new HiveTable(external().getTable(database, table)))
                : Optional.empty());
  }

  /** The partitions that have exactly these values in these columns. */
  public List<Registered> partitions(HiveTable hive, Map<String, String> wanted) {
    Map<String, String> pattern = new HashMap<>(wanted);
    pattern.values().removeIf(value -> StringUtils.containsAny(value, PATTERN_CHARACTERS));
    Option<Object> spec =
        pattern.isEmpty() ? Option.empty() : Option.apply(ScalaValues.map(pattern));
    List<String> columns = hive.partitionColumns();
    return attempt(
            "list the partitions of",
            () ->
                SparkInternals.list(
                    CatalogTablePartition.class,
                    external(),
                    "listPartitions",
                    database,
                    table,
                    spec))
        .stream()
        .filter(
            p ->
                wanted.entrySet().stream().allMatch(e -> e.getValue().equals(value(p, e.getKey()))))
        .map(
            p ->
                new Registered(
                    columns.stream().map(column -> value(p, column)).toList(),
                    new Path(p.location()),
                    hive.holdsParquet(p)))
        .toList();
  }

  /** Where the table would be created. */
  Path defaultLocation() {
    if (!attempt("find the database of", () -> external().databaseExists(database))) {
      throw DimjoinException.invalid(
          "There is no database '%s' for table %s. Create it first.".formatted(database, this));
    }
    return attempt("locate", () -> new Path(session().defaultTablePath(identifier())));
  }

  /** External, so that dropping it deletes nothing. Does nothing where the table exists. */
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

  /** Leaves those alone that exist. */
  void add(HiveTable hive, Collection<Registered> partitions) {
    if (!partitions.isEmpty()) {
      Object parts = entries(hive, partitions);
      change("add partitions to", () -> callExternal("createPartitions", parts, true));
    }
  }

  /** Gives existing partitions their locations, the table's format and columns, and no counts. */
  void renew(HiveTable hive, Collection<Registered> partitions) {
    if (!partitions.isEmpty()) {
      Object parts = entries(hive, partitions);
      change("update the partitions of", () -> callExternal("alterPartitions", parts));
    }
  }

  /** Keeps the files. */
  void drop(HiveTable hive, Collection<Registered> partitions) {
    if (partitions.isEmpty()) {
      return;
    }
    // Spark drops by pattern, in which a dot stands for any character: version=1.2 would take
    // version=1-2 with it. Whatever goes that way is put back.
    List<Registered> bystanders =
        partitions.stream()
            .filter(p -> p.values().stream().anyMatch(value -> value.contains(".")))
            .map(p -> spec(hive, p.values()))
            .map(Metastore::withoutDots)
            .distinct()
            .flatMap(spec -> partitions(hive, spec).stream())
            .filter(p -> !partitions.contains(p))
            .distinct()
            .toList();
    Object specs =
        seq(partitions.stream().map(p -> ScalaValues.map(spec(hive, p.values()))).toList());
    change("drop partitions of", () -> callExternal("dropPartitions", specs, true, false, true));
    add(hive, bystanders);
  }

  /** Forgets the table's statistics, and what this session has cached of it. */
  void refresh(HiveTable hive) {
    change(
        "refresh",
        () -> {
          if (hive.definition().stats().isDefined()) {
            external().alterTableStats(database, table, Option.empty());
          }
          spark.catalog().refreshTable(identifier().quotedString());
        });
  }

  /** Pairs values with the first partition columns. */
  static Map<String, String> spec(HiveTable hive, List<String> values) {
    List<String> columns = hive.partitionColumns();
    Map<String, String> spec = new HashMap<>();
    for (int level = 0; level < values.size(); level++) {
      spec.put(columns.get(level), values.get(level));
    }
    return spec;
  }

  /** The table's name, in the one spelling that the metastore keeps. */
  @Override
  public String toString() {
    return database + "." + table;
  }

  private static Map<String, String> withoutDots(Map<String, String> spec) {
    Map<String, String> rest = new HashMap<>(spec);
    rest.values().removeIf(value -> value.contains("."));
    return rest;
  }

  private static Object entries(HiveTable hive, Collection<Registered> partitions) {
    return seq(partitions.stream().map(partition -> entry(hive, partition)).toList());
  }

  private static Object entry(HiveTable hive, Registered partition) {
    Object storage =
        callNamed(
            hive.definition().storage(),
            "copy",
            Map.of("locationUri", Option.apply(partition.location().toUri())));
    return callNamed(
        CatalogTablePartition$.MODULE$,
        "apply",
        Map.of("spec", ScalaValues.map(spec(hive, partition.values())), "storage", storage));
  }

  private static String value(CatalogTablePartition partition, String column) {
    return partition.spec().get(column).get();
  }

  private void callExternal(String method, Object... rest) {
    SparkInternals.call(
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

  /** Tells columns that Hive will never take from a failure that is worth a retry. */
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

  private void change(String action, Runnable call) {
    attempt(action, Executors.callable(call));
  }

  private <T> T attempt(String action, Callable<T> call) {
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
