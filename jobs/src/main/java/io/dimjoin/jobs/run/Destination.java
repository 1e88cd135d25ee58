package io.dimjoin.jobs.run;

import static java.util.Objects.requireNonNull;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.Fingerprint;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.config.LocatedText;
import io.dimjoin.jobs.config.Location;
import io.dimjoin.jobs.parquet.Footers;
import io.dimjoin.jobs.publish.Output;
import io.dimjoin.jobs.publish.PublishedUnit;
import io.dimjoin.jobs.publish.TableRecord;
import io.dimjoin.jobs.publish.UnitRecord;
import io.dimjoin.jobs.schema.TableSchema;
import io.dimjoin.jobs.source.FactSource;
import io.dimjoin.jobs.source.Parallel;
import io.dimjoin.jobs.source.SourceFile;
import io.dimjoin.jobs.source.Unit;
import io.dimjoin.jobs.warehouse.OutputTable;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** A job's output as it stands: its directory, its Hive table if it has one, and what they hold. */
public final class Destination {
  /** The nearest earlier day on which the output has a unit's partition. */
  record EarlierDay(LocalDate day, PublishedUnit unit) {}

  private final Workspace workspace;
  private final Job job;
  private final Request request;
  private final String hiveDimensions;
  private final FactSource source;
  private final Output output;
  private final @Nullable OutputTable table;
  private final Optional<TableRecord> recorded;

  /** The Hive table's columns when the run was planned. */
  private Optional<StructType> declared = Optional.empty();

  public Destination(Workspace workspace, FactSource source, Request request) {
    this.workspace = workspace;
    workspace.checkWriteSettings();
    this.job = workspace.job();
    this.request = request;
    this.hiveDimensions =
        Fingerprint.ofDefinitions(
            job.joins().stream()
                .map(JoinSpec::dimension)
                .filter(name -> requireNonNull(job.dimensions().get(name)).hiveTable() != null)
                .map(name -> workspace.dimension(name, request.from()))
                .toList());
    this.source = source;
    Path root;
    if (job.output() instanceof Location.Table name) {
      table = OutputTable.of(workspace.spark(), name);
      root = table.location();
    } else {
      table = null;
      root = new Path(((Location.Directory) job.output()).path());
    }
    this.output = Output.at(root, workspace.hadoop());
    source.nameUnitsAsIn(directory -> output.directories(directory, 1));
    checkApartFrom(List.of());
    this.recorded = output.table();
  }

  /** Refuses an output that overlaps the fact table or these units of it. */
  public void checkApartFrom(List<Unit> units) {
    source.checkApartFrom(output.root(), units);
  }

  /** Refuses an output that is somebody else's, or that could not show what we write. */
  public void check(boolean takeOver) {
    output.checkOwner(source.identity(), partitionColumns(), takeOver);
    if (table != null) {
      table.check(source.partitionSchema());
    }
  }

  /**
   * The output's columns after a run that writes these. Types may change only where the plan redoes
   * every published unit.
   */
  public StructType schemaWith(StructType wanted, Plan plan) {
    declared = table().flatMap(OutputTable::schema);
    StructType published = recorded.map(TableRecord::schema).orElseGet(StructType::new);
    if (declared.isPresent()) {
      published = TableSchema.extend(published, declared.get(), toString()).schema();
    }
    Map<StructType, String> foreign =
        request.has(Request.Option.TAKE_OVER) ? foreignSchemas(plan) : Map.of();
    for (StructType columns : foreign.keySet()) {
      published = TableSchema.extend(published, columns, toString()).schema();
    }
    StructType written =
        table == null ? wanted : TableSchema.forHive(wanted, published, toString());
    TableSchema.Extension extension = TableSchema.extend(published, written, toString());
    foreign.forEach((columns, file) -> checkStaysReadable(columns, file, extension.schema()));
    if (!foreign.isEmpty() && recorded.isPresent()) {
      checkStaysReadable(recorded.get().schema(), toString(), extension.schema());
    }
    // A table that somebody else made is not ours to retype.
    if (!extension.conflicts().isEmpty()
        && !(recorded.isPresent()
            && plan.directories().containsAll(output.directories("", source.unitDepth())))) {
      throw conflict(extension.conflicts());
    }
    return extension.schema();
  }

  /**
   * The schemas of other programs' files that this plan does not replace, each with one of its
   * files. Refuses files that cannot be in one table with ours.
   */
  private Map<StructType, String> foreignSchemas(Plan plan) {
    Map<String, SourceFile> files = output.foreignFilesOutside(plan.directories());
    files.forEach(this::checkPlace);
    Footers footers = workspace.footers(source);
    List<SourceFile> all = List.copyOf(files.values());
    List<StructType> schemas = Parallel.map(all, file -> undeclaredColumns(footers, file));
    Map<StructType, String> distinct = new LinkedHashMap<>();
    for (int i = 0; i < all.size(); i++) {
      distinct.putIfAbsent(schemas.get(i), new Path(all.get(i).uri()).toString());
    }
    return distinct;
  }

  private void checkPlace(String path, SourceFile file) {
    // Directories with no column's name may lie below a partition, as in the facts.
    String partition = path.replaceFirst("(/[^/=]*)*/[^/]*$", "");
    if (partition.equals(path) || !source.isPartition(partition)) {
      throw output.wouldBreak(
          new Path(file.uri()),
          "is not in a partition like this job's, which have the levels %s and the facts' day format"
              .formatted(partitionColumns()));
    }
  }

  /** A column that the Hive table declares is read as the table says, before and after. */
  private StructType undeclaredColumns(Footers footers, SourceFile file) {
    StructType columns;
    try {
      columns = footers.read(file).traits().schema();
    } catch (DimjoinException e) {
      if (e.kind() != DimjoinException.Kind.DATA_REFUSED) {
        throw e;
      }
      DimjoinException refusal =
          output.wouldBreak(
              new Path(file.uri()), "is not a Parquet file whose columns Spark can read");
      refusal.addSuppressed(e);
      throw refusal;
    }
    List<String> known = List.of(declared.orElseGet(StructType::new).fieldNames());
    return DataTypes.createStructType(
        Arrays.stream(columns.fields())
            .filter(field -> known.stream().noneMatch(field.name()::equalsIgnoreCase))
            .toList());
  }

  private static void checkStaysReadable(StructType columns, String place, StructType schema) {
    List<String> conflicts = TableSchema.extend(columns, schema, place).conflicts();
    if (!conflicts.isEmpty()) {
      throw conflict(conflicts);
    }
  }

  /** Refuses to move or drop partitions that the Hive table has outside these units of one day. */
  void checkRegistered(List<Unit> units) {
    if (table == null || request.has(Request.Option.TAKE_OVER)) {
      return;
    }
    table
        .locationOutside(units.stream().map(Unit::directory).toList())
        .ifPresent(
            location -> {
              throw DimjoinException.invalid(
                  "Table %s has a partition at %s, which dimjoin did not publish and this run would replace. Name another output, or pass --take-over; its files are then left where they are."
                      .formatted(this, location));
            });
  }

  /** The Hive table's columns, if they have changed since {@link #schemaWith}. */
  Optional<StructType> changedTableColumns() {
    return table().flatMap(OutputTable::schema).filter(now -> !declared.equals(Optional.of(now)));
  }

  static DimjoinException conflict(List<String> conflicts) {
    return DimjoinException.dataRefused(
        "One table cannot hold both types: %s. Name another output, or backfill all published days in one run."
            .formatted(String.join("; ", conflicts)));
  }

  /**
   * Stands for all that made a unit what it is, besides its source: the job, and the columns that
   * its files have. Columns that the output gains later do not outdate it; changed types do.
   */
  String definition(StructType schema) {
    return schema.size() + "-" + DigestUtils.sha256Hex(job.fingerprint() + schema.catalogString());
  }

  /**
   * The unit's record, if this job made it from the source's present files and it is still whole.
   */
  public Optional<UnitRecord> current(Unit unit) {
    if (recorded.isEmpty()) {
      return Optional.empty();
    }
    PublishedUnit published = output.unit(unit.directory());
    return published
        .record()
        .filter(record -> record.source().equals(unit.fingerprint()))
        .filter(record -> record.job().equals(definitionLike(record, recorded.get().schema())))
        .filter(
            record ->
                record.contents() == null
                    || record.contents().hiveDimensions().equals(hiveDimensions))
        .filter(record -> published.isIntact());
  }

  /** What publishing a unit would replace. Refuses files of others, unless they are taken over. */
  PublishedUnit replacedBy(Unit unit) {
    PublishedUnit published = output.unit(unit.directory());
    List<String> foreign = published.foreignFiles();
    if (!foreign.isEmpty() && !request.has(Request.Option.TAKE_OVER)) {
      throw DimjoinException.invalid(
          "The output %s holds %s, which dimjoin did not publish or which has changed since. Move it away, or pass --take-over to replace %s."
              .formatted(this, foreign.get(0), unit.directory()));
    }
    return published;
  }

  Optional<EarlierDay> dayBefore(Unit unit) {
    return source
        .sameUnitByDay(unit.directory(), directory -> output.directories(directory, 1))
        .headMap(unit.day(), false)
        .descendingMap()
        .entrySet()
        .stream()
        .map(day -> new EarlierDay(day.getKey(), output.unit(day.getValue())))
        .filter(day -> day.unit().exists())
        .findFirst();
  }

  boolean hasNeverMatched(String join) {
    return output.hasNeverMatched(join);
  }

  boolean acceptsLoss() {
    return request.has(Request.Option.ACCEPT_LOSS);
  }

  String hiveDimensions() {
    return hiveDimensions;
  }

  /** Empty for a job with no filter. White space does not count. */
  String whereFingerprint() {
    LocatedText where = job.fact().where();
    return where == null ? "" : DigestUtils.sha256Hex(StringUtils.deleteWhitespace(where.text()));
  }

  /** Whether the output has this unit, and not from these very files. */
  boolean hasOtherwise(Unit unit) {
    PublishedUnit published = output.unit(unit.directory());
    return published.exists()
        && published.record().filter(r -> r.source().equals(unit.fingerprint())).isEmpty();
  }

  private String definitionLike(UnitRecord record, StructType schema) {
    int columns = NumberUtils.toInt(StringUtils.substringBefore(record.job(), "-"));
    return definition(
        new StructType(Arrays.copyOf(schema.fields(), Math.min(columns, schema.size()))));
  }

  public Output output() {
    return output;
  }

  Optional<OutputTable> table() {
    return Optional.ofNullable(table);
  }

  Optional<TableRecord> recorded() {
    return recorded;
  }

  FactSource source() {
    return source;
  }

  List<String> partitionColumns() {
    return List.of(source.partitionSchema().fieldNames());
  }

  @Override
  public String toString() {
    return table == null ? output.root().toString() : job.output().toString();
  }
}
