package io.dimjoin.jobs.publish;

import static org.apache.commons.lang3.Validate.validState;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;

/** One run's right to change an output. For one thread at a time. */
public final class Session implements AutoCloseable {
  private static final UnitSet NOTHING = new UnitSet(List.of());

  record Unfinished(String attempt) {}

  private final Storage storage;
  private final Layout layout;
  private final Path home;
  private final Heartbeat heartbeat;
  private final Swap swap;
  private final DeadRuns deadRuns;

  private UnitSet claimed = NOTHING;
  private int nextSlot;

  /** Whether a call of {@link #publish} has failed and left its journal. */
  private boolean interrupted;

  private Session(Storage storage, Layout layout, String run, Heartbeat.Timing timing) {
    this.storage = storage;
    this.layout = layout;
    this.home = layout.run(run);
    this.heartbeat = new Heartbeat(storage, layout, run, timing);
    this.swap = new Swap(storage, layout, run, run);
    this.deadRuns = new DeadRuns(storage, layout, run, heartbeat);
  }

  static Session open(Storage storage, Layout layout, String runId, Heartbeat.Timing timing)
      throws IOException {
    // Fencing needs a name that is never used again, whatever the caller passes.
    String run =
        runId.replaceAll("[^\\w-]", "-") + "-" + UUID.randomUUID().toString().substring(0, 8);
    Session session = new Session(storage, layout, run, timing);
    try {
      session.heartbeat.start();
      storage.makeDirectory(session.swap.directory());
      new Permissions(storage).makePrivate(session.scratch());
      return session;
    } catch (IOException | RuntimeException e) {
      session.close();
      throw e;
    }
  }

  /** Remembers that a command is unfinished, for {@link Output#unfinishedRun}. */
  public void begin(String command, String attempt) {
    Path file = layout.unfinished(command);
    Unfinished unfinished = new Unfinished(attempt);
    Storage.run(
        "write",
        file,
        () -> {
          if (!StoredJson.read(storage, file, Unfinished.class).equals(Optional.of(unfinished))) {
            storage.makeDirectory(file.getParent());
            storage.replace(file, StoredJson.bytes(unfinished), home);
          }
        });
  }

  public void finish(String command) {
    Path file = layout.unfinished(command);
    Storage.run("delete", file, () -> storage.delete(file));
  }

  /**
   * Takes these units in place of those claimed before, and repairs what dead runs left anywhere in
   * the output. Waits only for a run that overlaps, until that is seen to be alive or dead.
   *
   * @return the units whose publishing was cut short, in other runs or this one: each is now wholly
   *     old or wholly new, but a metastore may not know. They need not be among those claimed.
   */
  public List<String> claim(List<String> units) {
    return claim(units, cutShort -> {});
  }

  /**
   * As {@link #claim(List)}, for an output with a metastore.
   *
   * @param register gets the units that were cut short. If it fails, the next run gets them again.
   */
  public List<String> claim(List<String> units, Consumer<List<String>> register) {
    claimed = NOTHING;
    return Storage.get(
        "claim partitions of", layout.root(), () -> acquire(List.copyOf(units), register));
  }

  private List<String> acquire(List<String> units, Consumer<List<String>> register)
      throws IOException {
    // The earlier claim guards a half-done exchange, so that is repaired first.
    List<Swap.Journal> own = swap.repair();
    Storage.tidy(deadRuns::deleteReported);
    try {
      claimed = new Claimant(swap, heartbeat, deadRuns, units).acquire();
    } catch (IOException | RuntimeException e) {
      Storage.tidy(swap::dropClaim);
      throw e;
    }
    Storage.tidy(deadRuns::sweep);
    new Assembly(storage, layout, scratch()).checkZones(units);
    List<String> cutShort =
        Stream.concat(own.stream(), deadRuns.journals().stream())
            .flatMap(journal -> journal.units().stream())
            .distinct()
            .sorted()
            .toList();
    register.accept(cutShort);
    deadRuns.markReported();
    for (Swap.Journal journal : own) {
      Storage.tidy(() -> swap.dropJournal(journal));
    }
    interrupted = false;
    return cutShort;
  }

  /**
   * Where tasks write their files, under unique names. Only this user can enter it. Those that are
   * never published go with {@link #clearScratch} or {@link #close}. A name that does not end in
   * {@code .parquet} is also safe from readers' globs.
   */
  public Path scratch() {
    return new Path(home, "_scratch");
  }

  public void clearScratch() {
    Storage.run(
        "clear",
        scratch(),
        () -> {
          storage.delete(scratch());
          new Permissions(storage).makePrivate(scratch());
        });
  }

  /**
   * Changes the table's record, safely beside other runs. {@code change} is applied again if
   * another run gets in first, and may throw to refuse what it finds.
   */
  public TableRecord updateTable(Function<Optional<TableRecord>, TableRecord> change) {
    return Storage.get(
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
  public void publish(List<StagedUnit> units, Consumer<StagedUnit> published) {
    if (units.isEmpty()) {
      return;
    }
    Swap.Journal journal =
        new Swap.Journal(nextSlot, units.stream().map(StagedUnit::directory).toList());
    for (String unit : journal.units()) {
      Layout.checkVisible(unit);
      validState(claimed.covers(unit), "%s is not claimed", unit);
    }
    nextSlot += units.size();
    List<Assembly.Assembled> assembled =
        Storage.get("publish to", layout.root(), () -> prepare(journal, units));
    boolean interruptedBefore = interrupted;
    interrupted = true;
    try {
      exchangeAll(journal, units, assembled, published);
    } catch (RuntimeException e) {
      Storage.tidy(swap::repair);
      throw e;
    }
    interrupted = interruptedBefore;
    Storage.tidy(() -> swap.dropJournal(journal));
  }

  private List<Assembly.Assembled> prepare(Swap.Journal journal, List<StagedUnit> units)
      throws IOException {
    // Also tells a run that was taken for dead so, before it misses its scratch files.
    swap.repair();
    List<Assembly.Assembled> assembled =
        new Assembly(storage, layout, scratch()).build(units, journal.first());
    swap.writeJournal(journal);
    return assembled;
  }

  private void exchangeAll(
      Swap.Journal journal,
      List<StagedUnit> units,
      List<Assembly.Assembled> assembled,
      Consumer<StagedUnit> published) {

    for (int i = 0; i < units.size(); i++) {
      int slot = journal.first() + i;
      String unit = units.get(i).directory();
      Assembly.Assembled incoming = assembled.get(i);
      Storage.run("publish", layout.unit(unit), () -> swap.exchange(slot, incoming, unit));
      published.accept(units.get(i));
      Storage.tidy(() -> swap.dropOld(slot, incoming));
    }
  }

  /**
   * Releases the claim and cleans up. Never fails: what it cannot finish, and the journal of a
   * failed {@link #publish}, it leaves to the next run.
   */
  @Override
  public void close() {
    claimed = NOTHING;
    Storage.tidy(deadRuns::deleteReported);
    Storage.tidy(interrupted ? swap::repair : swap::delete);
    Storage.tidy(() -> storage.delete(home));
    Storage.tidy(heartbeat::stop);
  }
}
