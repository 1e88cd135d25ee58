package io.dimjoin.jobs.source;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.FactSpec;
import io.dimjoin.jobs.config.Location;
import io.dimjoin.jobs.warehouse.HiveTable;
import io.dimjoin.jobs.warehouse.Metastore;
import io.dimjoin.jobs.warehouse.PartitionName;
import io.dimjoin.jobs.warehouse.Partitions;
import io.dimjoin.jobs.warehouse.Partitions.Registered;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Facts whose partitions the metastore knows, wherever they lie. */
final class TableFacts extends PartitionedFacts {
  private final Partitions partitions;
  private final HiveTable table;

  private TableFacts(
      FactSpec spec,
      Partitioning partitioning,
      FactStorage storage,
      Metastore metastore,
      HiveTable table) {
    super(spec, partitioning, storage, table.location());
    this.partitions = new Partitions(metastore, table);
    this.table = table;
  }

  static TableFacts open(
      FactSpec spec,
      PartitionFilter filter,
      FactStorage storage,
      SparkSession spark,
      Location.Table name) {
    Metastore metastore = new Metastore(spark, name);
    HiveTable table =
        metastore
            .table()
            .orElseThrow(
                () -> DimjoinException.inputMissing("The metastore has no table " + name + "."));
    String columns = String.join(", ", table.partitionColumns());
    List<String> stated = spec.partitionBy();
    if (stated != null && !String.join(", ", stated).equalsIgnoreCase(columns)) {
      throw DimjoinException.invalid(
          "fact.partition-by is %s, but table %s is partitioned by %s. A table needs no such setting."
              .formatted(stated, table, columns));
    }
    Partitioning partitioning = new Partitioning(spec, filter, table.partitionSchema());
    return new TableFacts(spec, partitioning, storage, metastore, table);
  }

  @Override
  public String identity() {
    return partitions.metastore().toString();
  }

  @Override
  public Optional<StructType> declaredSchema() {
    return Optional.of(table.dataSchema());
  }

  @Override
  Stream<String> dayValues() {
    return partitions.matching(Map.of()).stream().map(p -> p.values().get(partitioning.dayLevel()));
  }

  @Override
  List<Found> find(String day) {
    Map<String, String> known = new HashMap<>();
    known.put(partitioning.columns().get(partitioning.dayLevel()), day);
    for (int level = 0; level < partitioning.unitDepth(); level++) {
      if (partitioning.named(level).size() == 1) {
        known.put(partitioning.columns().get(level), partitioning.named(level).iterator().next());
      }
    }
    List<Registered> wanted =
        partitions.matching(known).stream().filter(p -> partitioning.wants(p.values())).toList();
    Map<Path, Boolean> markers = new ConcurrentHashMap<>();
    return Parallel.map(wanted, partition -> read(partition, markers));
  }

  private Found read(Registered partition, Map<Path, Boolean> markers) {
    List<String> values = partition.values();
    String directory = PartitionName.directory(partitioning.columns(), values);
    if (!partition.isParquet()) {
      throw DimjoinException.invalid(
          "Partition %s of table %s is not stored as Parquet. Rewrite it as Parquet."
              .formatted(directory, table));
    }
    // Before the files: a marker that came after the listing would vouch for too few of them.
    boolean marked = spec.requiresSuccessFile() && isMarkedAbove(partition.location(), markers);
    Optional<Listing> listing = storage.list(partition.location());
    if (listing.isEmpty()) {
      String fault =
          "partition %s of table %s is registered at %s, which does not exist"
              .formatted(directory, table, partition.location());
      return new Found(values, directory, List.of(), fault);
    }
    List<SourceFile> files = listing.get().files("move its files up into the partition");
    return partition(values, directory, files, marked || listing.get().hasSuccessFile());
  }

  /** Climbs to the day's directory, for as long as the location is laid out as Hive would. */
  private boolean isMarkedAbove(Path location, Map<Path, Boolean> markers) {
    Path directory = location;
    for (int level = partitioning.columns().size() - 1; level > partitioning.dayLevel(); level--) {
      if (PartitionName.value(partitioning.columns().get(level), directory.getName()).isEmpty()) {
        return false;
      }
      directory = directory.getParent();
      if (markers.computeIfAbsent(new Path(directory, Listing.SUCCESS), storage::exists)) {
        return true;
      }
    }
    return false;
  }
}
