package io.dimjoin.jobs.output;

import static io.dimjoin.jobs.output.IcebergRecords.holds;
import static java.util.Objects.requireNonNull;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.facts.ParallelCalls;
import io.dimjoin.jobs.iceberg.IcebergHistory;
import io.dimjoin.jobs.iceberg.IcebergTable;
import io.dimjoin.jobs.iceberg.IcebergTypes;
import io.dimjoin.jobs.output.OutputTable.StagedUnit;
import java.io.IOException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.Validate;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.parquet.ParquetUtil;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The order in which a run changes an Iceberg output. Tasks write their files in the table's data
 * directory, where no reader sees them before a commit, so nothing is renamed. Nothing is locked
 * either: a commit fails if another writer has changed one of its units since the run began.
 *
 * <ol>
 *   <li>Once: create the table or add its columns, and mark the command as unfinished.
 *   <li>For each day: write its records, and replace its units and the property that names the
 *       records in one commit.
 * </ol>
 */
final class IcebergTransaction implements OutputTable.Transaction {
  private static final Logger LOG = LoggerFactory.getLogger(IcebergTransaction.class);

  private final IcebergOutput output;
  private final IcebergOutput.@Nullable Planned planned;
  private final String runId;
  private final String unfinished;
  private final String attempt;

  /** The names of the staged files that a commit has sent to the catalog, whatever its answer. */
  private final Set<String> sent = new HashSet<>();

  private Set<String> claimed = Set.of();
  private @Nullable Path staging;

  /** Null until the table has this run's columns. */
  private @Nullable IcebergUnits prepared;

  /** Any other writer's change after this snapshot is a conflict. Null is before all snapshots. */
  private @Nullable Long base;

  /**
   * @param planned null for a run that writes nothing
   */
  IcebergTransaction(
      IcebergOutput output,
      IcebergOutput.@Nullable Planned planned,
      String runId,
      String command,
      String attempt) {
    this.output = output;
    this.planned = planned;
    this.runId = runId;
    this.unfinished = IcebergRecords.unfinishedProperty(command);
    this.attempt = attempt;
    Snapshot snapshot = output.opened == null ? null : output.opened.metadata().currentSnapshot();
    this.base = snapshot == null ? null : snapshot.snapshotId();
  }

  @Override
  public void claim(List<String> units) {
    close();
    claimed = Set.copyOf(units);
  }

  @Override
  public Path stagingDirectory() {
    if (staging == null) {
      String name = "dimjoin-" + runId + "-" + UUID.randomUUID().toString().substring(0, 8);
      Path path =
          new Path(requireNonNull(planned).table().locationProvider().newDataLocation(name));
      staging =
          OutputStorage.get(
              "open", path, () -> OutputTable.fileSystem(path, output.hadoop).makeQualified(path));
    }
    return staging;
  }

  @Override
  public void commit(List<StagedUnit> units, Consumer<StagedUnit> published) {
    Map<LocalDate, List<StagedUnit>> byDay = new TreeMap<>();
    for (StagedUnit unit : units) {
      Validate.isTrue(claimed.contains(unit.directory()), "%s was not claimed", unit.directory());
      byDay
          .computeIfAbsent(output.facts.dayOf(unit.directory()), day -> new ArrayList<>())
          .add(unit);
    }
    byDay.forEach(
        (day, ofDay) -> {
          try {
            if (prepared == null) {
              prepared = output.reopen(prepareTable(requireNonNull(planned)));
            }
            replace(prepared, day, ofDay);
          } catch (ValidationException | CommitFailedException e) {
            throw DimjoinException.unavailable(
                "Another writer has changed %s during this run, so %s was not published. Run again. Iceberg said: %s"
                    .formatted(output, day, StringUtils.abbreviate(e.getMessage(), 300)),
                e);
          } catch (CommitStateUnknownException e) {
            throw DimjoinException.unavailable(
                "The catalog did not say whether it has committed %s of %s. No file was deleted. Run again; a backfill with --resume then skips the day if it is there."
                    .formatted(day, output),
                e);
          }
          ofDay.forEach(published);
        });
  }

  /** The files already have the planned ids, so the table must get exactly these. */
  private IcebergTable prepareTable(IcebergOutput.Planned plan) {
    if (plan.creation() != null) {
      try {
        setProperties(plan.creation(), plan.schema());
        plan.creation().commitTransaction();
      } catch (AlreadyExistsException | CommitFailedException e) {
        LOG.info("Another writer may have created {}", output, e);
      }
    }
    IcebergTable table =
        output.opened != null
            ? output.opened
            : IcebergTable.load(output.spark, output.name)
                .orElseThrow(() -> new CommitFailedException("The table could not be created"));
    Transaction change = table.live().newTransaction();
    Schema before = change.table().schema();
    String owner = change.table().properties().get(IcebergRecords.FACT_HASH);
    if (!output.isInPlace
        && owner != null
        && !owner.equals(output.property(IcebergRecords.FACT_HASH))
        && !owner.equals(TableRecord.hash(output.facts.identity()))) {
      throw DimjoinException.invalid(
          "Another job has begun to write %s, from the fact table %s. Name another output."
              .formatted(output, change.table().properties().get(IcebergRecords.FACT)));
    }
    UpdateSchema update =
        IcebergTypes.extend(change.updateSchema(), before, plan.columns(), output.toString());
    Schema after = update.apply();
    TypeUtil.indexNameById(plan.schema().asStruct())
        .forEach(
            (id, name) ->
                ValidationException.check(
                    name.equals(after.findColumnName(id))
                        && (after.findType(id).isNestedType()
                            || TypeUtil.isPromotionAllowed(
                                plan.schema().findType(id), after.findType(id).asPrimitiveType())),
                    "Field %s has changed",
                    name));
    update.commit();
    if (setProperties(change, before) || !after.sameSchema(before)) {
      change.commitTransaction();
    }
    return table.at(table.operations().refresh());
  }

  /**
   * @param before the table's columns before this transaction
   * @return whether any property changes
   */
  private boolean setProperties(Transaction change, Schema before) {
    Map<String, String> now = change.table().properties();
    Map<String, String> wanted =
        new HashMap<>(
            Map.of(IcebergRecords.VERSION, IcebergRecords.CURRENT_VERSION, unfinished, attempt));
    wanted.put(
        IcebergTable.PARTITION_COLUMNS,
        String.join("\n", output.facts.partitionSchema().fieldNames()));
    if (output.isInPlace) {
      Set<String> added = IcebergRecords.addedColumns(now);
      change.table().schema().columns().stream()
          .filter(column -> before.findField(column.fieldId()) == null)
          .forEach(column -> added.add(Integer.toString(column.fieldId())));
      wanted.put(IcebergRecords.ADDED_COLUMNS, String.join(",", added));
    } else {
      wanted.put(IcebergRecords.FACT, output.factName);
      wanted.put(IcebergRecords.FACT_HASH, TableRecord.hash(output.facts.identity()));
    }
    UpdateProperties update = change.updateProperties();
    wanted.forEach(update::set);
    update.commit();
    return !now.entrySet().containsAll(wanted.entrySet());
  }

  private void replace(IcebergUnits units, LocalDate day, List<StagedUnit> staged) {
    Map<StagedUnit, List<DataFile>> files = describe(units, staged);
    Expression rows =
        anyOf(
            staged.stream()
                .map(unit -> units.levels.filter(units.levels.valuesOf(unit.directory())))
                .toList());
    DayCommit commit = new DayCommit(units, day, files);
    OverwriteFiles overwrite =
        new BaseTable(commit, output.toString())
            .newOverwrite()
            .overwriteByRowFilter(rows)
            .conflictDetectionFilter(rows)
            .validateNoConflictingData()
            .validateNoConflictingDeletes()
            .set("dimjoin.run", runId);
    for (List<DataFile> own : files.values()) {
      own.forEach(file -> overwrite.addFile(file).validateAddedFilesMatchOverwriteFilter());
    }
    if (base != null) {
      overwrite.validateFromSnapshot(base);
    }
    overwrite.commit();
    // Iceberg reads all snapshots since the base at each commit, so leave out this run's own.
    Snapshot own = requireNonNull(commit.sentLast).currentSnapshot();
    if (Objects.equals(own.parentId(), base)) {
      base = own.snapshotId();
    }
    output.advanceTo(units.table.at(commit.sentLast));
  }

  /** A balanced tree, because Iceberg walks expressions by recursion. */
  private static Expression anyOf(List<Expression> all) {
    int half = all.size() / 2;
    return half == 0
        ? all.get(0)
        : Expressions.or(anyOf(all.subList(0, half)), anyOf(all.subList(half, all.size())));
  }

  /** Reads the metrics from each file's footer. */
  private Map<StagedUnit, List<DataFile>> describe(IcebergUnits units, List<StagedUnit> staged) {
    Table table = units.table.frozen();
    MetricsConfig metrics = MetricsConfig.forTable(table);
    var files = new IdentityHashMap<StagedUnit, List<DataFile>>();
    for (StagedUnit unit : staged) {
      Map<String, Long> lengths = requireNonNull(unit.record().contents()).files();
      int depth = units.levels.valuesOf(unit.directory()).size();
      files.put(
          unit,
          ParallelCalls.map(
              List.copyOf(unit.files().entrySet()),
              file -> {
                String path = unit.directory() + "/" + file.getValue();
                List<String> values =
                    List.copyOf(units.levels.valuesOf(OutputPaths.parent(path)).values());
                var input =
                    table
                        .io()
                        .newInputFile(file.getKey().toString(), requireNonNull(lengths.get(path)));
                return DataFiles.builder(table.spec())
                    .withPath(input.location())
                    .withFormat(FileFormat.PARQUET)
                    .withFileSizeInBytes(input.getLength())
                    .withPartition(
                        units.levels.partitionOf(table.spec(), values, depth, output.toString()))
                    .withMetrics(ParquetUtil.fileMetrics(input, metrics))
                    .build();
              }));
    }
    return files;
  }

  /**
   * Adds the day's records to each attempt of a commit. Iceberg tries again if another commit came
   * first, and each attempt starts from the records of the table that it changes.
   */
  private final class DayCommit implements TableOperations {
    private final IcebergUnits units;
    private final TableOperations table;
    private final LocalDate day;
    private final Map<StagedUnit, List<DataFile>> files;
    private @Nullable TableMetadata sentLast;

    DayCommit(IcebergUnits units, LocalDate day, Map<StagedUnit, List<DataFile>> files) {
      this.units = units;
      this.table = units.table.operations();
      this.day = day;
      this.files = files;
    }

    @Override
    public void commit(TableMetadata before, TableMetadata after) {
      Map<String, IcebergRecords.Unit> records =
          new TreeMap<>(units.records.read(units.table.at(before), day));
      files.forEach((unit, own) -> put(records, unit, own, after));
      String location = units.records.write(units.table, day, records);
      sentLast =
          TableMetadata.buildFrom(after)
              .setProperties(Map.of(IcebergRecords.dayProperty(day), location))
              .build();
      files
          .keySet()
          .forEach(unit -> unit.files().keySet().forEach(file -> sent.add(file.getName())));
      table.commit(before, sentLast);
    }

    private void put(
        Map<String, IcebergRecords.Unit> records,
        StagedUnit unit,
        List<DataFile> own,
        TableMetadata after) {
      String directory = unit.directory();
      Map<String, IcebergRecords.Unit> seen =
          output.opened == null ? Map.of() : units.records.read(output.opened, day);
      // Iceberg sees no conflict with a run that has published no rows in place of none.
      records.forEach(
          (other, now) ->
              ValidationException.check(
                  !(holds(directory, other) || holds(other, directory))
                      || (seen.containsKey(other) && seen.get(other).record().equals(now.record())),
                  "Another run has published %s",
                  other));
      records.keySet().removeIf(other -> holds(directory, other));
      records.replaceAll(
          (other, above) -> {
            Map<String, String> rest = new TreeMap<>(above.partitions());
            rest.keySet().removeIf(partition -> holds(directory, partition));
            return new IcebergRecords.Unit(above.record(), rest, above.columns());
          });
      Map<String, List<IcebergHistory.File>> byPartition = new TreeMap<>();
      for (DataFile file : own) {
        String partition =
            units.levels.directory(
                units.levels.valuesOf(after.spec(file.specId()), file.partition()));
        byPartition
            .computeIfAbsent(partition, unused -> new ArrayList<>())
            .add(new IcebergHistory.File(file, List.of()));
      }
      Map<String, String> fingerprints = new TreeMap<>();
      byPartition.forEach(
          (partition, some) ->
              fingerprints.put(partition, IcebergHistory.fingerprint(after, some)));
      List<Integer> columns =
          requireNonNull(planned).schema().columns().stream().map(NestedField::fieldId).toList();
      records.put(
          directory,
          new IcebergRecords.Unit(unit.record().withFiles(Map.of()), fingerprints, columns));
    }

    @Override
    public TableMetadata current() {
      return table.current();
    }

    @Override
    public TableMetadata refresh() {
      return table.refresh();
    }

    @Override
    public FileIO io() {
      return table.io();
    }

    @Override
    public String metadataFileLocation(String name) {
      return table.metadataFileLocation(name);
    }

    @Override
    public LocationProvider locationProvider() {
      return table.locationProvider();
    }

    @Override
    public boolean requireStrictCleanup() {
      return table.requireStrictCleanup();
    }
  }

  @Override
  public void finish() {
    IcebergTable table = prepared != null ? prepared.table : output.opened;
    if (table != null && table.metadata().properties().containsKey(unfinished)) {
      table.live().updateProperties().remove(unfinished).commit();
    }
  }

  /** Deletes what failed tasks and refused units have left. */
  @Override
  public void close() {
    if (staging == null) {
      return;
    }
    try {
      FileSystem fs = OutputTable.fileSystem(staging, output.hadoop);
      if (sent.isEmpty()) {
        fs.delete(staging, true);
      } else {
        for (FileStatus entry : fs.listStatus(staging)) {
          if (!sent.contains(entry.getPath().getName())) {
            fs.delete(entry.getPath(), true);
          }
        }
      }
    } catch (IOException | RuntimeException e) {
      LOG.warn("Could not clean {}. Iceberg's remove_orphan_files will.", staging, e);
    }
    staging = null;
    sent.clear();
  }
}
