package io.dimjoin.jobs.metastore;

import static io.dimjoin.internal.SparkInternals.callNamed;
import static io.dimjoin.internal.SparkInternals.seq;

import io.dimjoin.internal.SparkInternals;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.catalog.CatalogTablePartition;
import org.apache.spark.sql.catalyst.catalog.CatalogTablePartition$;
import scala.Option;

/** A table's partitions in the metastore. It never touches their files. */
public record HivePartitions(MetastoreClient metastore, HiveTable hive) {
  /** The metastore takes a partition's values as a pattern; these are left in by its escaping. */
  private static final String PATTERN_CHARACTERS = "$|+()}";

  /**
   * A partition as registered.
   *
   * @param values unescaped, in the order of the partition columns
   */
  public record Registered(List<String> values, Path location, boolean isParquet) {}

  /** The partitions that have exactly these values in these columns. */
  public List<Registered> matching(Map<String, String> wanted) {
    Map<String, String> pattern = new HashMap<>(wanted);
    pattern.values().removeIf(value -> StringUtils.containsAny(value, PATTERN_CHARACTERS));
    Option<Object> spec =
        pattern.isEmpty() ? Option.empty() : Option.apply(SparkInternals.map(pattern));
    List<String> columns = hive.partitionColumns();
    return list(CatalogTablePartition.class, "listPartitions", spec).stream()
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

  /** The values of every partition. This reads only names, which is far cheaper than matching. */
  public List<List<String>> allValues() {
    List<String> columns = hive.partitionColumns();
    return list(String.class, "listPartitionNames", Option.empty()).stream()
        .map(name -> PartitionName.values(columns, name).orElseThrow())
        .toList();
  }

  private <T> List<T> list(Class<T> type, String method, Option<Object> spec) {
    return metastore.attempt(
        "list the partitions of",
        () -> SparkInternals.list(type, metastore.call(method, spec), "toList"));
  }

  /** Leaves those alone that exist. */
  void add(Collection<Registered> partitions) {
    if (!partitions.isEmpty()) {
      Object parts = entries(partitions);
      metastore.change("add partitions to", () -> metastore.call("createPartitions", parts, true));
    }
  }

  /** Gives existing partitions their locations, the table's format and columns, and no counts. */
  void renew(Collection<Registered> partitions) {
    if (!partitions.isEmpty()) {
      Object parts = entries(partitions);
      metastore.change("update the partitions of", () -> metastore.call("alterPartitions", parts));
    }
  }

  /** Keeps the files. */
  void drop(Collection<Registered> partitions) {
    if (partitions.isEmpty()) {
      return;
    }
    // Spark drops by pattern, in which a dot stands for any character: version=1.2 would take
    // version=1-2 with it. Whatever goes that way is put back.
    List<Registered> bystanders =
        partitions.stream()
            .filter(p -> p.values().stream().anyMatch(value -> value.contains(".")))
            .map(p -> spec(p.values()))
            .map(HivePartitions::withoutDots)
            .distinct()
            .flatMap(spec -> matching(spec).stream())
            .filter(p -> !partitions.contains(p))
            .distinct()
            .toList();
    Object specs = seq(partitions.stream().map(p -> SparkInternals.map(spec(p.values()))).toList());
    metastore.change(
        "drop partitions of", () -> metastore.call("dropPartitions", specs, true, false, true));
    add(bystanders);
  }

  /** Pairs values with the first partition columns. */
  Map<String, String> spec(List<String> values) {
    List<String> columns = hive.partitionColumns();
    Map<String, String> spec = new HashMap<>();
    for (int level = 0; level < values.size(); level++) {
      spec.put(columns.get(level), values.get(level));
    }
    return spec;
  }

  private static Map<String, String> withoutDots(Map<String, String> spec) {
    Map<String, String> rest = new HashMap<>(spec);
    rest.values().removeIf(value -> value.contains("."));
    return rest;
  }

  private Object entries(Collection<Registered> partitions) {
    return seq(partitions.stream().map(this::entry).toList());
  }

  private Object entry(Registered partition) {
    Object storage =
        callNamed(
            hive.definition().storage(),
            "copy",
            Map.of("locationUri", Option.apply(partition.location().toUri())));
    return callNamed(
        CatalogTablePartition$.MODULE$,
        "apply",
        Map.of("spec", SparkInternals.map(spec(partition.values())), "storage", storage));
  }

  private static String value(CatalogTablePartition partition, String column) {
    return partition.spec().get(column).get();
  }
}
