package io.dimjoin.jobs.run;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.enrich.Enricher.Enriched;
import io.dimjoin.jobs.enrich.Piece;
import io.dimjoin.jobs.publish.Session;
import io.dimjoin.jobs.publish.StagedUnit;
import io.dimjoin.jobs.publish.TableRecord;
import io.dimjoin.jobs.publish.UnitRecord;
import io.dimjoin.jobs.publish.UnitRecord.FigureHistory;
import io.dimjoin.jobs.report.Figures;
import io.dimjoin.jobs.run.UnitChecks.Verdict;
import io.dimjoin.jobs.schema.TableSchema;
import io.dimjoin.jobs.source.Unit;
import io.dimjoin.jobs.warehouse.OutputTable;
import io.dimjoin.jobs.warehouse.PartitionName;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.StructType;

/** Puts finished units into the output, and keeps its record and its Hive table in step. */
final class Publisher implements AutoCloseable {
  private final Destination destination;
  private final String runId;
  private final String command;
  private final String attempt;
  private final Session session;
  private final StructType schema;
  private boolean begun;

  /**
   * Opens the output for writing.
   *
   * @param command names the job and range, for {@code --resume}
   * @param attempt is shared by a run and those that resume it
   * @param schema the columns of the files that it publishes
   */
  Publisher(
      Destination destination, String runId, String command, String attempt, StructType schema) {
    this.schema = schema;
    this.destination = destination;
    this.runId = runId;
    this.command = command;
    this.attempt = attempt;
    this.session = destination.output().open(runId);
  }

  Path scratch() {
    return session.scratch();
  }

  /** Takes these units in place of the last ones, and finishes what dead runs left half done. */
  void claim(List<PlannedUnit> units) {
    session.clearScratch();
    List<String> directories = units.stream().map(u -> u.unit().directory()).toList();
    List<String> cutShort =
        destination
            .table()
            .map(table -> session.claim(directories, repaired -> register(table, repaired)))
            .orElseGet(() -> session.claim(directories));
    cutShort.forEach(restored -> checkOneName(restored, directories));
  }

  /** A unit that was absent at planning may come back under another name than the planned one. */
  private void checkOneName(String restored, List<String> planned) {
    List<String> columns = destination.partitionColumns();
    Optional<List<String>> values = PartitionName.values(columns, restored);
    for (String unit : planned) {
      if (!unit.equals(restored) && PartitionName.values(columns, unit).equals(values)) {
        throw DimjoinException.unavailable(
            "%s, which a killed run had moved aside, is back in the output. Run again to replace it."
                .formatted(restored),
            null);
      }
    }
  }

  /** A unit with no record was never swapped in, so its partitions may be somebody else's. */
  private void register(OutputTable table, List<String> units) {
    if (!units.isEmpty() && table.schema().isPresent()) {
      units.stream()
          .filter(unit -> destination.output().record(unit).isPresent())
          .forEach(unit -> table.sync(unit, partitionsIn(unit)));
    }
  }

  private List<String> partitionsIn(String unit) {
    int below = destination.partitionColumns().size() - StringUtils.countMatches(unit, '/') - 1;
    return destination.output().directories(unit, below);
  }

  /**
   * Swaps the units in.
   *
   * @param published hears of each unit as soon as it is in place
   */
  void publish(List<Verdict> units, Consumer<Verdict> published) {
    if (units.isEmpty()) {
      return;
    }
    if (!begun) {
      session.updateTable(this::changeTable);
      session.begin(command, attempt);
      begun = true;
    }
    String definition = destination.definition(schema);
    Map<String, Verdict> byDirectory = new HashMap<>();
    units.forEach(unit -> byDirectory.put(unit.unit().unit().directory(), unit));
    session.publish(
        units.stream().map(unit -> staged(unit, definition)).toList(),
        staged -> {
          Verdict unit = Objects.requireNonNull(byDirectory.get(staged.directory()));
          published.accept(unit);
          destination
              .table()
              .ifPresent(t -> t.sync(staged.directory(), unit.unit().filledPartitions()));
        });
  }

  /**
   * Another run may have changed the record or the Hive table since this one was planned, so both
   * are checked before either is changed. The record comes last: a column that the metastore
   * refuses must not stay in it.
   */
  private TableRecord changeTable(Optional<TableRecord> now) {
    String fact = destination.source().identity();
    StructType merged = schema;
    if (now.isPresent() && !now.equals(destination.recorded())) {
      String owner = now.get().fact();
      if (!owner.equals(fact)
          && destination.recorded().filter(r -> r.fact().equals(owner)).isEmpty()) {
        throw DimjoinException.invalid(
            "Another job has begun to write %s, from the fact table %s. Name another output."
                .formatted(destination, owner));
      }
      merged = mergedWith(now.get().schema());
    }
    destination.changedTableColumns().ifPresent(this::mergedWith);
    destination.table().ifPresent(t -> t.ensure(schema, destination.source().partitionSchema()));
    return new TableRecord(fact, destination.partitionColumns(), merged);
  }

  /** Refuses columns that cannot be in one table with those of this run's files. */
  private StructType mergedWith(StructType columns) {
    var forward = TableSchema.extend(columns, schema, destination.toString());
    var back = TableSchema.extend(schema, forward.schema(), "this run's files");
    for (TableSchema.Extension extension : List.of(forward, back)) {
      if (!extension.conflicts().isEmpty()) {
        throw Destination.conflict(extension.conflicts());
      }
    }
    return forward.schema();
  }

  private StagedUnit staged(Verdict verdict, String definition) {
    JoinedUnit written = verdict.unit();
    Unit unit = written.unit();
    Map<Path, String> files = new LinkedHashMap<>();
    Map<String, Long> lengths = new TreeMap<>();
    for (Enriched enriched : written.files()) {
      String below =
          (enriched.source().partition().directory() + "/")
              .substring(unit.directory().length() + 1);
      for (Piece piece : enriched.pieces()) {
        if (piece.file() != null) {
          String name =
              String.format(Locale.ROOT, "%spart-%05d-%s.parquet", below, files.size(), runId);
          files.put(new Path(session.scratch(), piece.file()), name);
          lengths.put(unit.directory() + "/" + name, piece.bytes());
        }
      }
    }
    Figures total = written.tallies().figures();
    Map<String, Figures> partitions = written.tallies().figuresByPartition();
    boolean forgets = destination.acceptsLoss();
    var contents =
        new UnitRecord.Contents(
            destination.hiveDimensions(),
            destination.whereFingerprint(),
            lengths,
            forgets ? FigureHistory.of(total) : verdict.before().followedBy(total),
            FigureHistory.follow(forgets ? Map.of() : verdict.replaced().partitions(), partitions));
    return new StagedUnit(
        unit.directory(),
        files,
        new UnitRecord(
            attempt,
            definition,
            unit.fingerprint(),
            written.rowsWritten(),
            Instant.now(),
            contents));
  }

  /** Nothing is left for {@code --resume}. */
  void finish() {
    session.finish(command);
  }

  @Override
  public void close() {
    session.close();
  }
}
