package io.dimjoin.jobs.output;

import static java.util.Objects.requireNonNull;

import io.dimjoin.DimjoinException;
import io.dimjoin.internal.SparkSettings;
import io.dimjoin.jobs.config.TableLocation;
import io.dimjoin.jobs.facts.FactSource;
import io.dimjoin.jobs.facts.FactUnit;
import io.dimjoin.jobs.facts.FactUnit.FactPartition;
import io.dimjoin.jobs.iceberg.IcebergLevels;
import io.dimjoin.jobs.iceberg.IcebergTable;
import io.dimjoin.jobs.iceberg.IcebergTypes;
import io.dimjoin.jobs.parquet.FileCounts;
import io.dimjoin.jobs.schema.FieldIds;
import io.dimjoin.jobs.schema.TableSchema;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * An output that is an Iceberg table, which may also be the facts. It is judged as it was when it
 * was opened, and {@link IcebergTransaction} refuses to replace a unit that has changed since.
 */
final class IcebergOutput implements OutputTable {
  /** File systems that cannot rename a file only if its new name is free. */
  private static final Pattern OBJECT_STORE =
      Pattern.compile("(?i)(s3[an]?|gs|wasbs?|oss|obs|cosn?|swift):.*");

  final TableLocation.Catalog name;
  final FactSource facts;
  final String factName;
  final SparkSession spark;
  final ZoneId zone;
  final Configuration hadoop;
  final boolean isInPlace;

  /** Null if the table did not exist. */
  final @Nullable IcebergTable opened;

  private final boolean takeOver;

  /** The units as they were when the output was opened, or after this run's latest commit. */
  private volatile @Nullable IcebergUnits units;

  /** From {@link #schemaWith}: the table as this run will write it, before that is committed. */
  private @Nullable Planned planned;

  /**
   * @param columns the partition columns too
   * @param creation null for a table that exists
   */
  record Planned(
      Table table,
      Schema schema,
      StructType columns,
      org.apache.iceberg.@Nullable Transaction creation) {}

  private IcebergOutput(
      TableLocation.Catalog name,
      FactSource facts,
      String factName,
      SparkSession spark,
      boolean takeOver) {
    this.name = name;
    this.facts = facts;
    this.factName = factName;
    this.spark = spark;
    this.takeOver = takeOver;
    this.zone = SparkSettings.zone(spark);
    this.hadoop = spark.sessionState().newHadoopConf();
    Optional<IcebergTable> table = IcebergTable.load(spark, name);
    // A run that reads this table must notice every change since the snapshot that it reads.
    Optional<IcebergTable> read =
        facts.icebergTable().filter(own -> own.name().equalsIgnoreCase(name.toString()));
    this.opened = read.or(() -> table).orElse(null);
    this.isInPlace = facts.identity().equalsIgnoreCase(name.toString());
    if (opened != null) {
      checkLocation(opened.metadata().location());
      reopen(opened);
    }
  }

  static OutputTable open(
      TableLocation.Catalog name,
      FactSource facts,
      String factName,
      SparkSession spark,
      boolean takeOver) {
    return new IcebergOutput(name, facts, factName, spark, takeOver);
  }

  /** Takes the table as it is after a change of its columns. */
  IcebergUnits reopen(IcebergTable table) {
    IcebergUnits now = new IcebergUnits(table, facts, zone, hadoop);
    units = now;
    return now;
  }

  void advanceTo(IcebergTable table) {
    units = new IcebergUnits(requireNonNull(units), table);
  }

  private void checkLocation(String location) {
    if (!isInPlace) {
      facts.checkApartFrom(new Path(location), List.of());
    }
    String kind =
        spark
            .conf()
            .get(name.setting() + ".type", spark.conf().get(name.setting() + ".catalog-impl", ""));
    if (kind.matches("(?i)hadoop|.*\\.HadoopCatalog") && OBJECT_STORE.matcher(location).matches()) {
      throw DimjoinException.invalid(
          "Table %s is in a Hadoop catalog on an object store, where two writers can overwrite each other's commits. Use a Hive, JDBC, Glue or REST catalog."
              .formatted(name));
    }
  }

  @Override
  public void checkOwner() {
    Snapshot snapshot = opened == null ? null : opened.metadata().currentSnapshot();
    if (opened == null
        || snapshot == null
        || isInPlace
        || takeOver
        || "0".equals(snapshot.summary().get("total-data-files"))
        || TableRecord.hash(facts.identity()).equals(property(IcebergRecords.FACT_HASH))) {
      return;
    }
    String owner = property(IcebergRecords.FACT);
    throw DimjoinException.invalid(
        "The output %s holds data that %s. Correct the job, name another output, or pass --take-over once to let this job replace partitions there."
            .formatted(
                name,
                owner == null
                    ? "dimjoin did not write"
                    : "was written from the fact table %s, not %s".formatted(owner, factName)));
  }

  @Nullable String property(String key) {
    return opened == null ? null : opened.metadata().property(key, null);
  }

  /** Opening the output has compared the two locations, and a commit overwrites no file. */
  @Override
  public void checkApartFrom(List<FactUnit> some) {}

  @Override
  public void checkReplaceable(List<FactUnit> some) {
    IcebergUnits now = units;
    IcebergLevels levels =
        now != null
            ? now.levels
            : new IcebergLevels(
                IcebergTypes.toIceberg(levelColumns()), facts.partitionSchema(), zone);
    PartitionSpec spec = now != null ? now.table.metadata().spec() : levels.newSpec();
    for (FactUnit unit : some) {
      for (FactPartition partition : unit.partitions()) {
        List<String> values = List.copyOf(levels.valuesOf(partition.directory()).values());
        levels.partitionOf(spec, values, facts.unitDepth(), toString());
      }
      replacedBy(unit);
    }
  }

  /** The facts' columns that the partition columns are, or are computed from. */
  private StructType levelColumns() {
    Stream<StructField> sources =
        Stream.of(facts.declaredSchema().orElseGet(StructType::new).fields())
            .filter(
                column ->
                    Stream.of(facts.partitionSchema().fields())
                        .anyMatch(level -> isMadeOf(level, column.name())));
    return withPartitionColumns(DataTypes.createStructType(sources.toList()));
  }

  private static boolean isMadeOf(StructField level, String column) {
    return StringUtils.startsWithIgnoreCase(IcebergLevels.columnOf(level) + ".", column + ".");
  }

  /** Adds those that the table lacks. One that it has keeps its type there. */
  private StructType withPartitionColumns(StructType data) {
    StructType all = data;
    for (StructField level : facts.partitionSchema().fields()) {
      if (!IcebergLevels.isHidden(level)
          && (opened == null
              || opened.metadata().schema().caseInsensitiveFindField(level.name()) == null)) {
        all = all.add(level);
      }
    }
    return TableSchema.forIceberg(all, toString());
  }

  @Override
  public Optional<StructType> schema() {
    return Optional.ofNullable(opened)
        .map(table -> IcebergTypes.dataColumns(table.metadata().schema(), facts.partitionSchema()));
  }

  @Override
  public void checkResults(StructType results) {
    if (opened == null || !isInPlace) {
      return;
    }
    Set<String> added = IcebergRecords.addedColumns(opened.metadata().properties());
    for (String result : results.fieldNames()) {
      NestedField column = opened.metadata().schema().asStruct().caseInsensitiveField(result);
      if (column != null && !added.contains(Integer.toString(column.fieldId()))) {
        throw DimjoinException.invalid(
            "The job would overwrite column '%s' of %s, which dimjoin did not add. Rename the result with 'as NAME'."
                .formatted(column.name(), name));
      }
    }
  }

  @Override
  public StructType schemaWith(StructType written, Set<String> replacedUnits) {
    for (StructField level : facts.partitionSchema().fields()) {
      if (IcebergLevels.isHidden(level)
          && Stream.concat(
                  Stream.of(written.fieldNames()), Stream.of(facts.partitionSchema().fieldNames()))
              .noneMatch(column -> isMadeOf(level, column))) {
        throw DimjoinException.invalid(
            "The job leaves out column '%s', by which the facts and %s are partitioned. Keep that column."
                .formatted(IcebergLevels.columnOf(level), name));
      }
    }
    StructType columns =
        withPartitionColumns(
            TableSchema.extend(
                    schema().orElseGet(StructType::new),
                    TableSchema.forIceberg(written, toString()),
                    toString())
                .schema());
    Planned plan;
    if (opened == null) {
      org.apache.iceberg.Transaction creation = creation(IcebergTypes.toIceberg(columns));
      plan = new Planned(creation.table(), creation.table().schema(), columns, creation);
      checkLocation(plan.table().location());
    } else {
      Table table = opened.frozen();
      plan =
          new Planned(
              table,
              IcebergTypes.extend(table.updateSchema(), table.schema(), columns, toString())
                  .apply(),
              columns,
              null);
    }
    planned = plan;
    return IcebergTypes.dataColumns(plan.schema(), facts.partitionSchema());
  }

  /** Until it is committed, this only chooses the table's location and field ids. */
  private org.apache.iceberg.Transaction creation(Schema schema) {
    try {
      return IcebergTable.catalog(spark, name)
          .buildTable(IcebergTable.identifier(name), schema)
          .withPartitionSpec(new IcebergLevels(schema, facts.partitionSchema(), zone).newSpec())
          .createTransaction();
    } catch (AlreadyExistsException e) {
      throw DimjoinException.unavailable(
          "Another writer has just created %s. Run again.".formatted(name), e);
    } catch (RuntimeException e) {
      // A Hive catalog only wraps the metastore's exception.
      if (e instanceof NoSuchNamespaceException
          || ExceptionUtils.getRootCause(e)
              .getClass()
              .getSimpleName()
              .equals("NoSuchObjectException")) {
        throw DimjoinException.invalid(
            "The namespace of %s does not exist. Create it first.".formatted(name));
      }
      throw e;
    }
  }

  @Override
  public boolean needsHiveTypes() {
    return false;
  }

  @Override
  public Optional<FieldIds> fieldIds() {
    return Optional.of(IcebergTypes.fieldIds(requireNonNull(planned).schema(), null));
  }

  @Override
  public PublishedUnit unit(String directory) {
    IcebergUnits now = units;
    return now != null
        ? now.unit(directory, isInPlace)
        : new PublishedUnit(
            directory, new TreeMap<>(), Map.of(), file -> new FileCounts(0, Map.of()));
  }

  @Override
  public boolean isRegistered(PublishedUnit unit) {
    return true;
  }

  @Override
  public PublishedUnit replacedBy(FactUnit unit) {
    IcebergUnits now = units;
    if (now != null) {
      now.checkWholeFiles(unit.directory());
    }
    PublishedUnit published = unit(unit.directory());
    List<String> foreign = published.foreignFiles();
    if (!foreign.isEmpty() && !takeOver && !isInPlace) {
      throw DimjoinException.invalid(
          "The output %s has rows in %s that dimjoin did not publish, or that have changed since. Pass --take-over to replace %s."
              .formatted(name, OutputPaths.parent(foreign.get(0)), unit.directory()));
    }
    return published;
  }

  /** The directories that have a record, and that are in units of this run's depth or above. */
  private Stream<String> recordedOn(LocalDate day) {
    IcebergUnits now = units;
    if (now == null) {
      return Stream.empty();
    }
    return now.records.read(now.table, day).entrySet().stream()
        .flatMap(
            unit ->
                Stream.concat(
                    Stream.of(unit.getKey()), unit.getValue().partitions().keySet().stream()));
  }

  private List<LocalDate> recordedDays() {
    IcebergUnits now = units;
    return now == null ? List.of() : IcebergRecords.days(now.table);
  }

  /** The tree that has these directories, as {@link FactSource#unitsIn} takes it. */
  private static Function<String, List<String>> tree(Stream<String> directories) {
    Map<String, Set<String>> children = new HashMap<>();
    directories.forEach(
        directory -> {
          for (String child = directory; !child.isEmpty(); child = OutputPaths.parent(child)) {
            children
                .computeIfAbsent(OutputPaths.parent(child), parent -> new TreeSet<>())
                .add(child);
          }
        });
    return parent -> List.copyOf(children.getOrDefault(parent, Set.of()));
  }

  @Override
  public Map<LocalDate, String> daysBefore(FactUnit unit) {
    Map<LocalDate, String> found = new LinkedHashMap<>();
    for (LocalDate day : recordedDays()) {
      if (day.isBefore(unit.day()) && found.size() < DAYS_COMPARED) {
        found.putAll(facts.sameUnitByDay(unit.directory(), tree(recordedOn(day))));
      }
    }
    return found;
  }

  @Override
  public Map<String, LocalDate> unitsOn(List<LocalDate> days) {
    Map<String, LocalDate> found = new TreeMap<>();
    days.forEach(day -> found.putAll(facts.unitsIn(tree(recordedOn(day)), List.of(day))));
    return found;
  }

  @Override
  public boolean hasNeverMatched(String join) {
    IcebergUnits now = units;
    return now == null
        || recordedDays().stream()
            .flatMap(day -> now.records.read(now.table, day).values().stream())
            .map(
                unit ->
                    requireNonNull(unit.record().contents()).total().highest().joins().get(join))
            .noneMatch(figures -> figures != null && figures.rowsMatched() > 0);
  }

  @Override
  public Dataset<Row> read(SparkSession reader) {
    reader.catalog().refreshTable(name.quoted());
    return reader.table(name.quoted());
  }

  @Override
  public Optional<String> unfinishedRun(String command) {
    return Optional.ofNullable(property(IcebergRecords.unfinishedProperty(command)));
  }

  /** A table that does not exist has no place for a report. */
  @Override
  public void saveReport(String runId, String json) {
    IcebergUnits now = units;
    if (now != null) {
      try {
        IcebergRecords.write(now.table, "reports/" + runId, json.getBytes(StandardCharsets.UTF_8));
      } catch (IOException | RuntimeException e) {
        throw DimjoinException.unavailable(
            "Cannot write in %s: %s".formatted(name, e.getMessage()), e);
      }
    }
  }

  @Override
  public Transaction begin(String runId, String command, String attempt, StructType schema) {
    return new IcebergTransaction(this, schema.isEmpty() ? null : planned, runId, command, attempt);
  }

  @Override
  public String toString() {
    return name.toString();
  }
}
