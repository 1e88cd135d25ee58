package io.dimjoin.jobs.run;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.enrich.FactFile;
import io.dimjoin.jobs.enrich.FactReader;
import io.dimjoin.jobs.parquet.FileTraits;
import io.dimjoin.jobs.parquet.Footers;
import io.dimjoin.jobs.publish.Output;
import io.dimjoin.jobs.report.Ledger;
import io.dimjoin.jobs.report.UnitState;
import io.dimjoin.jobs.run.Request.Option;
import io.dimjoin.jobs.schema.TableSchema;
import io.dimjoin.jobs.source.FactSource;
import io.dimjoin.jobs.source.Parallel;
import io.dimjoin.jobs.source.Partition;
import io.dimjoin.jobs.source.SourceFile;
import io.dimjoin.jobs.source.Unit;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.spark.sql.types.StructType;

/**
 * The units that a run will do, and the one schema of their files. The whole range is surveyed
 * before anything is written, so that a missing day or a clash of types stops the run at its start.
 */
public final class Plan {
  /**
   * Past this many files a day's survey is not kept but made again in its turn: memory stays flat.
   */
  private static final int FILES_KEPT = 50_000;

  private static final int SHORTFALLS_SHOWN = 40;

  private final Workspace workspace;
  private final FactSource source;
  private final Footers footers;
  private final Ledger ledger;
  private final Predicate<Unit> isDone;
  private final Map<LocalDate, List<PlannedUnit>> kept = new HashMap<>();
  private final List<LocalDate> days = new ArrayList<>();
  private final List<LocalDate> surveyed = new ArrayList<>();
  private final Map<LocalDate, List<String>> directories = new HashMap<>();
  private final Set<FileTraits> merged = new HashSet<>();
  private final Map<StructType, Unit> unitSchemas = new LinkedHashMap<>();
  private final Map<Set<FileTraits>, TableSchema> schemasOfKinds = new HashMap<>();
  private final TableSchema declared;
  private TableSchema schema;
  private long files;
  private long bytes;

  /** A plan that skips nothing and is reported nowhere. */
  public Plan(Workspace workspace, FactSource source) {
    this(workspace, source, new Ledger(workspace.job().file(), true), unit -> false);
  }

  Plan(Workspace workspace, FactSource source, Ledger ledger, Predicate<Unit> isDone) {
    this.workspace = workspace;
    this.source = source;
    this.ledger = ledger;
    this.isDone = isDone;
    this.footers = workspace.footers(source);
    this.declared = workspace.declaredSchema(source);
    this.schema = declared;
  }

  /**
   * Lists the days and reads their files' footers.
   *
   * @param check sees each day's units before their files are opened
   */
  public void survey(Request request, Consumer<List<Unit>> check) {
    List<String> shortfalls = new ArrayList<>();
    for (LocalDate day : request.days()) {
      List<Unit> units = source.units(day);
      check.accept(units);
      List<String> lacking = source.shortfalls(day, units);
      shortfalls.addAll(lacking);
      if (source.areWhole(day, units)) {
        surveyed.add(day);
        // A run that is bound to fail need only list its other days.
        if (shortfalls.isEmpty() || request.has(Option.SKIP_MISSING)) {
          add(day, plan(units));
        }
      }
    }
    boolean anySource = !surveyed.isEmpty();
    if (request.has(Option.SKIP_MISSING) && anySource) {
      shortfalls.forEach(shortfall -> ledger.note("Skipped: " + shortfall));
    } else if (!shortfalls.isEmpty()) {
      String advice = anySource ? "\nNothing was written. Pass --skip-missing to do the rest." : "";
      throw DimjoinException.inputMissing(Failures.lines(shortfalls, SHORTFALLS_SHOWN) + advice);
    }
  }

  /** Reports the output's units on the surveyed days that the source has no directory for. */
  void noteOrphans(Output output) {
    source
        .unitsIn(directory -> output.directories(directory, 1), surveyed)
        .forEach(
            (unit, day) -> {
              if (!ledger.knows(unit)) {
                ledger.unit(unit, day, UnitState.NO_SOURCE, 0);
              }
            });
  }

  private void add(LocalDate day, List<PlannedUnit> units) {
    if (units.isEmpty()) {
      return;
    }
    days.add(day);
    directories.put(day, units.stream().map(unit -> unit.unit().directory()).toList());
    for (PlannedUnit unit : units) {
      files += unit.files().size();
      bytes += unit.bytes();
    }
    if (files <= FILES_KEPT || kept.isEmpty()) {
      kept.put(day, units);
    }
  }

  private List<PlannedUnit> plan(List<Unit> units) {
    List<Unit> wanted = new ArrayList<>();
    for (Unit unit : units) {
      if (unit.partitions().isEmpty() || isDone.test(unit)) {
        UnitState state = unit.partitions().isEmpty() ? UnitState.NO_SOURCE : UnitState.SKIPPED;
        ledger.unit(unit.directory(), unit.day(), state, 0);
      } else {
        wanted.add(unit);
      }
    }
    Map<SourceFile, FactFile> read =
        Parallel.map(
                List.copyOf(owners(wanted).entrySet()),
                file -> new FactFile(file.getKey(), file.getValue(), footers.read(file.getKey())))
            .stream()
            .collect(Collectors.toMap(FactFile::source, file -> file));
    List<PlannedUnit> planned = new ArrayList<>();
    TableSchema ofDay =
        schemaOf(wanted.stream().flatMap(unit -> unit.files().stream()).map(read::get).toList());
    for (Unit unit : wanted) {
      List<FactFile> own = unit.files().stream().map(read::get).toList();
      PlannedUnit next = new PlannedUnit(unit, own, ofDay.narrowedTo(schemaOf(own)));
      unitSchemas.putIfAbsent(next.schema(), unit);
      for (FactFile file : next.files()) {
        if (merged.add(file.footer().traits())) {
          schema = schema.with(file.footer().traits().schema(), file.path().toString());
        }
      }
      ledger.unit(unit.directory(), unit.day(), UnitState.PLANNED, next.rows());
      planned.add(next);
    }
    return planned;
  }

  private TableSchema schemaOf(List<FactFile> some) {
    Map<FileTraits, FactFile> kinds = new LinkedHashMap<>();
    some.forEach(file -> kinds.putIfAbsent(file.footer().traits(), file));
    return schemasOfKinds.computeIfAbsent(
        Set.copyOf(kinds.keySet()), unused -> FactFile.merge(declared, kinds.values()));
  }

  private static Map<SourceFile, Partition> owners(List<Unit> units) {
    Map<SourceFile, Partition> owners = new LinkedHashMap<>();
    for (Partition partition : units.stream().flatMap(u -> u.partitions().stream()).toList()) {
      for (SourceFile file : partition.files()) {
        Partition other = owners.put(file, partition);
        if (other != null) {
          throw DimjoinException.dataRefused(
              "Partitions %s and %s both hold %s, whose rows would come out twice. Give each its own location."
                  .formatted(other.directory(), partition.directory(), file.uri()));
        }
      }
    }
    return owners;
  }

  /** The days that have work, in order. */
  List<LocalDate> days() {
    return days;
  }

  /** Hands over a day's units, once. */
  public List<PlannedUnit> take(LocalDate day) {
    List<PlannedUnit> units = kept.remove(day);
    if (units != null) {
      return units;
    }
    return planAgain(day, source.units(day), unit -> true);
  }

  /**
   * Pins the suspects among these units anew where their files have changed. Another run may have
   * published one from later files than ours, and we would take those out of the output again.
   */
  List<PlannedUnit> refresh(List<PlannedUnit> units, Predicate<Unit> isSuspect) {
    Map<LocalDate, List<Unit>> listings = new HashMap<>();
    List<PlannedUnit> refreshed = new ArrayList<>();
    for (PlannedUnit planned : units) {
      Unit pinned = planned.unit();
      List<Unit> listed =
          isSuspect.test(pinned)
              ? listings.computeIfAbsent(pinned.day(), source::units)
              : List.of();
      Predicate<Unit> replaces =
          unit -> unit.directory().equals(pinned.directory()) && !unit.equals(pinned);
      refreshed.addAll(
          listed.stream().anyMatch(replaces)
              ? planAgain(pinned.day(), listed, replaces)
              : List.of(planned));
    }
    return refreshed;
  }

  private List<PlannedUnit> planAgain(LocalDate day, List<Unit> listed, Predicate<Unit> wanted) {
    TableSchema before = schema;
    List<PlannedUnit> units = plan(listed.stream().filter(wanted).toList());
    Set<String> present =
        listed.stream()
            .filter(unit -> !unit.partitions().isEmpty())
            .map(Unit::directory)
            .collect(Collectors.toSet());
    if (!source.areWhole(day, listed)
        || !present.containsAll(directories.getOrDefault(day, List.of()))
        || !schema.schema().equals(before.schema())) {
      throw DimjoinException.unavailable(
          "The source of %s has lost files or gained columns since the run began. Run again with --resume."
              .formatted(day),
          null);
    }
    return units;
  }

  /** Reads any of the planned files. */
  public FactReader facts() {
    return new FactReader(workspace.spark(), schema.schema(), source.partitionSchema());
  }

  /** Each distinct {@link PlannedUnit#schema}, and the first unit that has it. */
  Map<StructType, Unit> unitSchemas() {
    return unitSchemas;
  }

  Set<String> directories() {
    return directories.values().stream().flatMap(List::stream).collect(Collectors.toSet());
  }

  long bytes() {
    return bytes;
  }
}
