package io.dimjoin.jobs.output;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.facts.FactSource;
import io.dimjoin.jobs.facts.FactUnit;
import io.dimjoin.jobs.facts.FactUnit.PinnedFile;
import io.dimjoin.jobs.facts.ParallelCalls;
import io.dimjoin.jobs.output.OutputTable.StagedUnit;
import io.dimjoin.jobs.parquet.FactFooterReader;
import io.dimjoin.jobs.schema.TableSchema;
import java.time.LocalDate;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.Transaction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** An output that is a tree of partition directories. {@link HiveOutput} adds a metastore to it. */
sealed class DirectoryOutput implements OutputTable permits HiveOutput {
  final OutputDirectory directory;
  final FactSource facts;
  final String factName;
  final boolean takeOver;
  final Optional<TableRecord> recorded;
  private final SQLConf settings;
  private final Configuration hadoop;

  /** For each partition, its directory on each day. It is listed once for a whole backfill. */
  private final Map<String, NavigableMap<LocalDate, String>> daysOf = new ConcurrentHashMap<>();

  DirectoryOutput(
      Path root, FactSource facts, String factName, SparkAccess spark, boolean takeOver) {
    this.settings = spark.settings();
    this.hadoop = spark.hadoop();
    this.directory = OutputDirectory.at(root, hadoop);
    this.facts = facts;
    this.factName = factName;
    this.takeOver = takeOver;
    facts.nameUnitsAsIn(this::children);
    checkApartFrom(List.of());
    this.recorded = directory.table();
  }

  private List<String> children(String parent) {
    return directory.directories(parent, 1);
  }

  final List<String> partitionColumns() {
    return List.of(facts.partitionSchema().fieldNames());
  }

  @Override
  public void checkOwner() {
    directory.checkOwner(facts.identity(), partitionColumns(), takeOver);
  }

  @Override
  public final void checkApartFrom(List<FactUnit> units) {
    facts.checkApartFrom(directory.root(), units);
  }

  @Override
  public void checkReplaceable(List<FactUnit> units) {
    // The files of a unit that is half published do not fit its records. It is checked after its
    // repair.
    UnitClaimer.UnitSet interrupted =
        new UnitClaimer.UnitSet(units.isEmpty() ? List.of() : unitsBeingReplaced());
    ParallelCalls.map(
        units.stream()
            .filter(unit -> interrupted.firstOverlapping(List.of(unit.directory())).isEmpty())
            .toList(),
        this::replacedBy);
  }

  @Override
  public final Optional<StructType> schema() {
    return recorded.map(TableRecord::schema);
  }

  @Override
  public StructType schemaWith(StructType written, Set<String> replacedUnits) {
    return schemaWith(written, replacedUnits, new StructType());
  }

  /**
   * @param declared the columns that a metastore has for the output
   */
  final StructType schemaWith(StructType written, Set<String> replacedUnits, StructType declared) {
    StructType published = extend(schema().orElseGet(StructType::new), declared).schema();
    Map<StructType, String> foreign = takeOver ? foreignSchemas(replacedUnits, declared) : Map.of();
    for (StructType columns : foreign.keySet()) {
      published = extend(published, columns).schema();
    }
    TableSchema.Extension result =
        extend(
            published,
            needsHiveTypes() ? TableSchema.forHive(written, published, toString()) : written);
    foreign.forEach((columns, file) -> extendOrRefuse(columns, result.schema(), file));
    if (!foreign.isEmpty()) {
      schema().ifPresent(ours -> extendOrRefuse(ours, result.schema(), toString()));
    }
    // The types of a table that another program made are never changed.
    if (!result.conflicts().isEmpty()
        && !(recorded.isPresent()
            && replacedUnits.containsAll(directory.directories("", facts.unitDepth())))) {
      throw conflict(result.conflicts());
    }
    return result.schema();
  }

  private TableSchema.Extension extend(StructType published, StructType added) {
    return TableSchema.extend(published, added, toString());
  }

  /** Refuses added columns that would make the files in some place unreadable. */
  static StructType extendOrRefuse(StructType inPlace, StructType added, String place) {
    TableSchema.Extension extension = TableSchema.extend(inPlace, added, place);
    if (!extension.conflicts().isEmpty()) {
      throw conflict(extension.conflicts());
    }
    return extension.schema();
  }

  private static DimjoinException conflict(List<String> conflicts) {
    return DimjoinException.dataRefused(
        "One table cannot hold both types: %s. Name another output, or backfill all published days in one run."
            .formatted(String.join("; ", conflicts)));
  }

  /**
   * The schemas of other programs' files that stay, each with one of its files. Refuses files that
   * cannot be in one table with this job's. A declared column is left out: readers take its type
   * from the metastore, before and after.
   */
  private Map<StructType, String> foreignSchemas(Set<String> replacedUnits, StructType declared) {
    Map<String, PinnedFile> files = directory.foreignFilesOutside(replacedUnits);
    files.forEach(this::checkPlace);
    FactFooterReader footers = new FactFooterReader(settings, hadoop, facts);
    List<PinnedFile> all = List.copyOf(files.values());
    List<StructType> schemas = ParallelCalls.map(all, file -> columnsOf(file, footers));
    List<String> known = List.of(declared.fieldNames());
    Map<StructType, String> distinct = new LinkedHashMap<>();
    for (int i = 0; i < all.size(); i++) {
      List<StructField> undeclared =
          Stream.of(schemas.get(i).fields())
              .filter(field -> known.stream().noneMatch(field.name()::equalsIgnoreCase))
              .toList();
      distinct.putIfAbsent(
          DataTypes.createStructType(undeclared), new Path(all.get(i).uri()).toString());
    }
    return distinct;
  }

  private void checkPlace(String path, PinnedFile file) {
    // Directories with no column's name may be below a partition, as in the facts.
    String partition = path.replaceFirst("(/[^/=]*)*/[^/]*$", "");
    if (partition.equals(path) || !facts.isPartition(partition)) {
      throw directory.wouldBreak(
          new Path(file.uri()),
          "is not in a partition like this job's, which have the levels %s and the facts' day format"
              .formatted(partitionColumns()));
    }
  }

  private StructType columnsOf(PinnedFile file, FactFooterReader footers) {
    try {
      return footers.read(file).traits().schema();
    } catch (DimjoinException e) {
      if (e.kind() != DimjoinException.Kind.DATA_REFUSED) {
        throw e;
      }
      DimjoinException refusal =
          directory.wouldBreak(
              new Path(file.uri()), "is not a Parquet file whose columns Spark can read");
      refusal.addSuppressed(e);
      throw refusal;
    }
  }

  @Override
  public boolean needsHiveTypes() {
    return false;
  }

  @Override
  public final PublishedUnit unit(String unit) {
    return directory.unit(unit);
  }

  @Override
  public boolean isRegistered(PublishedUnit unit) {
    return true;
  }

  @Override
  public final PublishedUnit replacedBy(FactUnit unit) {
    // The run's later days may need this one as their day before.
    daysOf(unit).put(unit.day(), unit.directory());
    PublishedUnit published = unit(unit.directory());
    List<String> foreign = published.foreignFiles();
    if (!foreign.isEmpty() && !takeOver) {
      throw DimjoinException.invalid(
          "The output %s holds %s, which dimjoin did not publish or which has changed since. Move it away, or pass --take-over to replace %s."
              .formatted(this, foreign.get(0), unit.directory()));
    }
    return published;
  }

  @Override
  public final Map<LocalDate, String> daysBefore(FactUnit unit) {
    return daysOf(unit).headMap(unit.day(), false).descendingMap();
  }

  private NavigableMap<LocalDate, String> daysOf(FactUnit unit) {
    return daysOf.computeIfAbsent(
        facts.withoutDay(unit.directory()),
        unused ->
            new ConcurrentSkipListMap<>(facts.sameUnitByDay(unit.directory(), this::children)));
  }

  @Override
  public final Map<String, LocalDate> unitsOn(List<LocalDate> days) {
    return facts.unitsIn(this::children, days);
  }

  @Override
  public final boolean hasNeverMatched(String join) {
    return !mayHaveMatched("", join);
  }

  /** Stops at the first unit that may have matched, which is usually the first one. */
  private boolean mayHaveMatched(String parent, String join) {
    List<String> below = children(parent);
    boolean isUnit = !parent.isEmpty() && (below.isEmpty() || directory.record(parent).isPresent());
    return isUnit
        ? unit(parent).mayHaveMatched(join)
        : below.stream().anyMatch(child -> mayHaveMatched(child, join));
  }

  @Override
  public final Dataset<Row> read(SparkSession reader) {
    StructType schema = directory.table().orElseThrow().schema();
    for (StructField partition : facts.partitionSchema().fields()) {
      schema = schema.add(partition);
    }
    return reader.read().schema(schema).parquet(directory.root().toString());
  }

  @Override
  public final Optional<String> unfinishedRun(String command) {
    return directory.unfinishedRun(command);
  }

  @Override
  public final List<String> unitsBeingReplaced() {
    return directory.unitsBeingReplaced();
  }

  @Override
  public final void saveReport(String runId, String json) {
    directory.saveReport(runId, json);
  }

  @Override
  public final Transaction begin(String runId, String command, String attempt, StructType schema) {
    return new DirectoryTransaction(this, runId, command, attempt, schema);
  }

  // DirectoryTransaction calls these three. A plain directory has no metastore to update.

  /** Gives the metastore these columns, before any file has them. */
  void registerColumns(StructType schema) {}

  /** Gives the metastore the partitions of a unit that has just been published. */
  void registerPartitions(StagedUnit unit) {}

  /** The same for a unit whose publishing was interrupted, by this run or by another. */
  void registerRepaired(String unit) {}

  @Override
  public String toString() {
    return directory.root().toString();
  }
}
