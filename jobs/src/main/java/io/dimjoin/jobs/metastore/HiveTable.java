package io.dimjoin.jobs.metastore;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.facts.TableSchema;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.catalog.CatalogStorageFormat;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTablePartition;
import org.apache.spark.sql.catalyst.catalog.CatalogTableType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A partitioned table of plain Parquet files, as the metastore described it at one moment. */
public final class HiveTable {
  private final CatalogTable definition;

  /** Refuses any other kind of table. */
  HiveTable(CatalogTable definition) {
    this.definition = definition;
    if (definition.tableType().equals(CatalogTableType.VIEW())) {
      throw unusable("is a view; name a table");
    }
    if (Boolean.parseBoolean(property("transactional"))) {
      throw unusable("is transactional, so its files are not its rows; use a plain Parquet table");
    }
    if (isHiveSerde()
        ? !isParquet(definition.storage())
        : !provider().equalsIgnoreCase("parquet")) {
      String format = isHiveSerde() ? inputFormat(definition.storage()) : provider();
      throw unusable("is stored as " + format + "; use a plain Parquet table");
    }
    if (partitionColumns().isEmpty()) {
      throw unusable("has no partitions; use a table that is partitioned by day");
    }
    if (!definition.tracksPartitionsInCatalog()) {
      throw unusable("does not keep its partitions in the metastore; run MSCK REPAIR TABLE on it");
    }
  }

  public Path location() {
    return new Path(definition.location());
  }

  /** If Hive finds them in the files by position, they are marked so. */
  public StructType dataSchema() {
    StructField[] columns =
        TableSchema.declared(definition.dataSchema(), toString()).schema().fields();
    String byPosition = "parquet.column.index.access";
    if (Boolean.parseBoolean(
        text(definition.properties().get(byPosition))
            .or(() -> text(definition.storage().properties().get(byPosition)))
            .orElse(""))) {
      Arrays.setAll(columns, position -> TableSchema.atPosition(columns[position], position));
    }
    return new StructType(columns);
  }

  public StructType partitionSchema() {
    return TableSchema.declared(definition.partitionSchema(), toString()).schema();
  }

  public List<String> partitionColumns() {
    return List.of(definition.partitionSchema().fieldNames());
  }

  CatalogTable definition() {
    return definition;
  }

  /** Hive lets each partition have its own format; Spark's own tables have one for all. */
  boolean holdsParquet(CatalogTablePartition partition) {
    return !isHiveSerde() || isParquet(partition.storage());
  }

  DimjoinException unusable(String reason) {
    return DimjoinException.invalid("Table " + this + " " + reason + ".");
  }

  @Override
  public String toString() {
    return definition.database() + "." + definition.identifier().table();
  }

  private boolean isHiveSerde() {
    return provider().equalsIgnoreCase("hive");
  }

  private String provider() {
    return definition.provider().isDefined() ? definition.provider().get() : "hive";
  }

  private String property(String key) {
    return text(definition.properties().get(key)).orElse("");
  }

  /** The SerDe would not tell: Hudi tables and symlink manifests have Parquet's too. */
  private static boolean isParquet(CatalogStorageFormat storage) {
    String format = inputFormat(storage);
    return format.endsWith(".MapredParquetInputFormat")
        || format.endsWith(".DeprecatedParquetInputFormat");
  }

  private static String inputFormat(CatalogStorageFormat storage) {
    return text(storage.inputFormat()).orElse("an unknown format");
  }

  private static Optional<String> text(scala.Option<String> option) {
    return option.isDefined() ? Optional.of(option.get()) : Optional.empty();
  }
}
