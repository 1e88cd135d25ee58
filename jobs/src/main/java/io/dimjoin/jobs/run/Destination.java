package io.dimjoin.jobs.run;

import static java.util.Objects.requireNonNull;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.Fingerprint;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.config.LocatedText;
import io.dimjoin.jobs.config.Location;
import io.dimjoin.jobs.publish.Output;
import io.dimjoin.jobs.publish.PublishedUnit;
import io.dimjoin.jobs.publish.TableRecord;
import io.dimjoin.jobs.publish.UnitRecord;
import io.dimjoin.jobs.schema.TableSchema;
import io.dimjoin.jobs.source.FactSource;
import io.dimjoin.jobs.source.Unit;
import io.dimjoin.jobs.warehouse.OutputTable;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** A job's output as it stands: its directory, its Hive table if it has one, and what they hold. */
public final class Destination {
  /** The nearest earlier day on which the output has a unit's partition. */
  record EarlierDay(LocalDate day, PublishedUnit unit) {}

  private final Job job;
  private final Request request;
  private final String hiveDimensions;
  private final FactSource source;
  private final Output output;
  private final @Nullable OutputTable table;
  private final Optional<TableRecord> recorded;

  public Destination(Workspace workspace, FactSource source, Request request) {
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
    Optional<StructType> declared = table().flatMap(OutputTable::schema);
    StructType published = recorded.map(TableRecord::schema).orElseGet(StructType::new);
    if (declared.isPresent()) {
      published = TableSchema.extend(published, declared.get(), toString()).schema();
    }
    TableSchema.Extension extension = TableSchema.extend(published, wanted, toString());
    // A table that somebody else made is not ours to retype.
    if (!extension.conflicts().isEmpty()
        && !(recorded.isPresent()
            && plan.directories().containsAll(output.directories("", source.unitDepth())))) {
      throw conflict(extension.conflicts());
    }
    return extension.schema();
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
