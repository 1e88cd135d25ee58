package io.dimjoin.jobs.output;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.fs.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The directory through which a run changes the output: it holds the run's claim, its journals, and
 * each unit on the way in ({@code .new}) or out ({@code .old}).
 *
 * <p>It is created once. After that, files get into it only by rename, which creates no parents.
 * Its name includes its holder, so renaming it fences that run: if the run was only paused, each of
 * its further steps fails.
 *
 * @param run the run that made it
 * @param holder that run, or one that took it over for repair
 */
record SwapDirectory(OutputStorage storage, OutputPaths paths, String run, String holder) {
  private static final Logger LOG = LoggerFactory.getLogger(SwapDirectory.class);
  private static final String JOURNAL = "_journal-";

  /** An owner-only directory, for units whose parent in the output restricts access. */
  private static final String PRIVATE = "_private";

  record Claim(List<String> units) {}

  /** Says which unit each slot is for, from slot {@code first} on. */
  record Journal(int first, List<String> units) {}

  static List<SwapDirectory> all(OutputStorage storage, OutputPaths paths) throws IOException {
    return storage.names(paths.swaps()).stream()
        .map(name -> name.split("\\."))
        .filter(parts -> parts.length == 2 && !parts[0].isEmpty())
        .map(parts -> new SwapDirectory(storage, paths, parts[0], parts[1]))
        .toList();
  }

  Path directory() {
    return new Path(paths.swaps(), run + "." + holder);
  }

  boolean exists() throws IOException {
    return storage.exists(directory());
  }

  SwapDirectory heldBy(String other) {
    return new SwapDirectory(storage, paths, run, other);
  }

  void handTo(String other) throws IOException {
    storage.move(directory(), heldBy(other).directory());
  }

  /** The units claimed, or empty if another run has taken over or deleted the directory. */
  Optional<List<String>> claim() throws IOException {
    Optional<List<String>> units =
        RecordJson.read(storage, claimFile(), Claim.class).map(Claim::units);
    return units.isEmpty() && exists() ? Optional.of(List.of()) : units;
  }

  void writeClaim(List<String> units) throws IOException {
    storage.replace(claimFile(), RecordJson.bytes(new Claim(units)), paths.run(holder));
  }

  void dropClaim() throws IOException {
    storage.delete(claimFile());
  }

  void writeJournal(Journal journal) throws IOException {
    storage.replace(journalFile(journal), RecordJson.bytes(journal), paths.run(holder));
  }

  void dropJournal(Journal journal) throws IOException {
    storage.delete(journalFile(journal));
  }

  /** Puts a whole directory in a unit's place. A journal must name the slot already. */
  void exchange(int slot, UnitAssembler.AssembledUnit assembled, String unit) throws IOException {
    Path place = paths.unit(unit);
    Path area = area(assembled.restricted());
    if (assembled.restricted() && !storage.exists(area)) {
      Path draft = OutputStorage.draft(paths.run(holder));
      new OutputPermissions(storage).makePrivate(draft);
      storage.move(draft, area);
    }
    storage.move(assembled.directory(), incoming(area, slot));
    if (storage.exists(place)) {
      storage.move(place, outgoing(area, slot));
    } else {
      storage.makeDirectory(place.getParent());
    }
    storage.moveToVacant(incoming(area, slot), place);
  }

  void dropOld(int slot, UnitAssembler.AssembledUnit assembled) throws IOException {
    storage.delete(outgoing(area(assembled.restricted()), slot));
  }

  private Path area(boolean restricted) {
    return restricted ? new Path(directory(), PRIVATE) : directory();
  }

  /**
   * Undoes each exchange that stopped half way, and deletes the data that is left. It is safe to
   * interrupt it and run it again.
   *
   * @return the journals, which stay
   */
  List<Journal> repair() throws IOException {
    Set<String> names = new HashSet<>(storage.names(directory()));
    List<Journal> journals = journals(names);
    repair(journals, directory(), names);
    if (names.contains(PRIVATE)) {
      repair(journals, area(true), new HashSet<>(storage.names(area(true))));
    }
    checkHeld();
    return journals;
  }

  /** The journals among these names of the directory's entries. */
  List<Journal> journals(Collection<String> names) throws IOException {
    List<Journal> journals = new ArrayList<>();
    for (String name : names) {
      if (name.startsWith(JOURNAL)) {
        RecordJson.read(storage, new Path(directory(), name), Journal.class)
            .ifPresent(journals::add);
      }
    }
    return journals;
  }

  private void repair(List<Journal> journals, Path area, Set<String> names) throws IOException {
    for (Journal journal : journals) {
      for (int i = 0; i < journal.units().size(); i++) {
        int slot = journal.first() + i;
        Path old = outgoing(area, slot);
        boolean hasOld = names.contains(old.getName());
        if (names.contains(incoming(area, slot).getName())) {
          if (hasOld) {
            restore(old, slot, journal.units().get(i));
          }
          storage.delete(incoming(area, slot));
        } else if (hasOld) {
          storage.delete(old);
        }
      }
    }
  }

  private void checkHeld() throws IOException {
    if (!exists()) {
      throw new IOException("another run took this one for dead, and has taken " + directory());
    }
  }

  private void restore(Path old, int slot, String unit) throws IOException {
    Path place = paths.unit(unit);
    if (storage.list(place).isEmpty()) {
      if (storage.exists(place)) {
        storage.fs().delete(place, /* recursive= */ false);
      }
      storage.makeDirectory(place.getParent());
      storage.moveToVacant(old, place);
    } else {
      checkHeld();
      Path holding = OutputPaths.child(paths.kept(), run + "-" + slot);
      new OutputPermissions(storage).makePrivate(holding);
      Path kept = OutputPaths.child(holding, unit);
      storage.makeDirectory(kept.getParent());
      storage.move(old, kept);
      LOG.warn("{} holds other files by now; what it held before is kept in {}", place, kept);
    }
  }

  /** Only after a repair, or if no exchange has failed. */
  void delete() throws IOException {
    storage.delete(directory());
  }

  private Path claimFile() {
    return new Path(directory(), "_claim.json");
  }

  private Path journalFile(Journal journal) {
    return new Path(directory(), JOURNAL + journal.first() + ".json");
  }

  private static Path incoming(Path area, int slot) {
    return new Path(area, "_" + slot + ".new");
  }

  private static Path outgoing(Path area, int slot) {
    return new Path(area, "_" + slot + ".old");
  }
}
