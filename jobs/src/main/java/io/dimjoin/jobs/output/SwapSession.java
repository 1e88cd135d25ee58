package io.dimjoin.jobs.output;

import static org.apache.commons.lang3.Validate.validState;

import io.dimjoin.jobs.output.OutputTable.StagedUnit;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;

/** One run's right to change an output. For one thread at a time. */
final class SwapSession implements AutoCloseable {
  private static final UnitSet NOTHING = new UnitSet(List.of());

  record Unfinished(String attempt) {}

  private final OutputStorage storage;
  private final OutputPaths layout;
  private final Path home;
  private final RunHeartbeat heartbeat;
  private final SwapDirectory swap;
  private final DeadRunRepairer deadRuns;

  private UnitSet claimed = NOTHING;
  private int nextSlot;

  /** Whether a call of {@link #publish} has failed and left its journal. */
  private boolean interrupted;

  private SwapSession(
      OutputStorage storage, OutputPaths layout, String run, RunHeartbeat.Timing timing) {
    this.storage = storage;
    this.layout = layout;
    this.home = layout.run(run);
    this.heartbeat = new RunHeartbeat(storage, layout, run, timing);
    this.swap = new SwapDirectory(storage, layout, run, run);
    this.deadRuns = new DeadRunRepairer(storage, layout, run, heartbeat);
  }

  static SwapSession open(
      OutputStorage storage, OutputPaths layout, String runId, RunHeartbeat.Timing timing)
      throws IOException {
    // Fencing needs a name that is never used again, whatever the caller passes.
    String run =
        runId.replaceAll("[^\\w-]", "-") + "-" + UUID.randomUUID().toString().substring(0, 8);
    SwapSession session = new SwapSession(storage, layout, run, timing);
    try {
      session.heartbeat.start();
      storage.makeDirectory(session.swap.directory());
      new OutputPermissions(storage).makePrivate(session.scratch());
      return session;
    } catch (IOException | RuntimeException e) {
      session.close();
      throw e;
    }
  }

  /** Remembers that a command is unfinished, for {@link OutputDirectory#unfinishedRun}. */
  void begin(String command, String attempt) {
    Path file = layout.unfinished(command);
    Unfinished unfinished = new Unfinished(attempt);
    OutputStorage.run(
        "write",
        file,
        () -> {
          if (!RecordJson.read(storage, file, Unfinished.class).equals(Optional.of(unfinished))) {
            storage.makeDirectory(file.getParent());
            storage.replace(file, RecordJson.bytes(unfinished), home);
          }
        });
  }

  void finish(String command) {
    Path file = layout.unfinished(command);
    OutputStorage.run("delete", file, () -> storage.delete(file));
  }

  /**
   * Takes these units in place of those claimed before, and repairs what dead runs left anywhere in
   * the output. Waits only for a run that overlaps, until that is seen to be alive or dead.
   *
   * @return the units whose publishing was cut short, in other runs or this one: each is now wholly
   *     old or wholly new, but a metastore may not know. They need not be among those claimed.
   */
  List<String> claim(List<String> units) {
    return claim(units, cutShort -> {});
  }

  /**
   * As {@link #claim(List)}, for an output with a metastore.
   *
   * @param register gets the units that were cut short. If it fails, the next run gets them again.
   */
  List<String> claim(List<String> units, Consumer<List<String>> register) {
    claimed = NOTHING;
    return OutputStorage.get(
        "claim partitions of", layout.root(), () -> acquire(List.copyOf(units), register));
  }

  private List<String> acquire(List<String> units, Consumer<List<String>> register)
      throws IOException {
    // The earlier claim guards a half-done exchange, so that is repaired first.
    List<SwapDirectory.Journal> own = swap.repair();
    OutputStorage.tidy(deadRuns::deleteReported);
    try {
      claimed = new UnitClaimer(swap, heartbeat, deadRuns, units).acquire();
    } catch (IOException | RuntimeException e) {
      OutputStorage.tidy(swap::dropClaim);
      throw e;
    }
    OutputStorage.tidy(deadRuns::sweep);
    new UnitAssembler(storage, layout, scratch()).checkZones(units);
    List<String> cutShort =
        Stream.concat(own.stream(), deadRuns.journals().stream())
            .flatMap(journal -> journal.units().stream())
            .distinct()
            .sorted()
            .toList();
    register.accept(cutShort);
    deadRuns.markReported();
    for (SwapDirectory.Journal journal : own) {
      OutputStorage.tidy(() -> swap.dropJournal(journal));
    }
    interrupted = false;
    return cutShort;
  }

  /**
   * Where tasks write their files, under unique names. Only this user can enter it. Those that are
   * never published go with {@link #clearScratch} or {@link #close}. A name that does not end in
   * {@code .parquet} is also safe from readers' globs.
   */
  Path scratch() {
    return new Path(home, "_scratch");
  }

  void clearScratch() {
    OutputStorage.run(
        "clear",
        scratch(),
        () -> {
          storage.delete(scratch());
          new OutputPermissions(storage).makePrivate(scratch());
        });
  }

  /**
   * Changes the table's record, safely beside other runs. {@code change} is applied again if
   * another run gets in first, and may throw to refuse what it finds.
   */
  TableRecord updateTable(Function<Optional<TableRecord>, TableRecord> change) {
    return OutputStorage.get(
        "record the schema of",
        layout.root(),
        () -> new TableHistory(storage, layout).update(change, home));
  }

  /**
   * Swaps claimed units in, in order and each whole. After a failure, those not yet swapped are as
   * they were.
   *
   * @param published called on this thread after each swap
   */
  void publish(List<StagedUnit> units, Consumer<StagedUnit> published) {
    if (units.isEmpty()) {
      return;
    }
    SwapDirectory.Journal journal =
        new SwapDirectory.Journal(nextSlot, units.stream().map(StagedUnit::directory).toList());
    for (String unit : journal.units()) {
      OutputPaths.checkVisible(unit);
      validState(claimed.covers(unit), "%s is not claimed", unit);
    }
    nextSlot += units.size();
    List<UnitAssembler.Assembled> assembled =
        OutputStorage.get("publish to", layout.root(), () -> prepare(journal, units));
    boolean interruptedBefore = interrupted;
    interrupted = true;
    try {
      exchangeAll(journal, units, assembled, published);
    } catch (RuntimeException e) {
      OutputStorage.tidy(swap::repair);
      throw e;
    }
    interrupted = interruptedBefore;
    OutputStorage.tidy(() -> swap.dropJournal(journal));
  }

  private List<UnitAssembler.Assembled> prepare(
      SwapDirectory.Journal journal, List<StagedUnit> units) throws IOException {
    // Also tells a run that was taken for dead so, before it misses its scratch files.
    swap.repair();
    List<UnitAssembler.Assembled> assembled =
        new UnitAssembler(storage, layout, scratch()).build(units, journal.first());
    swap.writeJournal(journal);
    return assembled;
  }

  private void exchangeAll(
      SwapDirectory.Journal journal,
      List<StagedUnit> units,
      List<UnitAssembler.Assembled> assembled,
      Consumer<StagedUnit> published) {

    for (int i = 0; i < units.size(); i++) {
      int slot = journal.first() + i;
      String unit = units.get(i).directory();
      UnitAssembler.Assembled incoming = assembled.get(i);
      OutputStorage.run("publish", layout.unit(unit), () -> swap.exchange(slot, incoming, unit));
      published.accept(units.get(i));
      OutputStorage.tidy(() -> swap.dropOld(slot, incoming));
    }
  }

  /**
   * Releases the claim and cleans up. Never fails: what it cannot finish, and the journal of a
   * failed {@link #publish}, it leaves to the next run.
   */
  @Override
  public void close() {
    claimed = NOTHING;
    OutputStorage.tidy(deadRuns::deleteReported);
    OutputStorage.tidy(interrupted ? swap::repair : swap::delete);
    OutputStorage.tidy(() -> storage.delete(home));
    OutputStorage.tidy(heartbeat::stop);
  }
}
