package io.dimjoin.jobs.output;

import io.dimjoin.jobs.output.OutputTable.StagedUnit;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.fs.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Replaces units on a file system that renames a directory atomically. Its directory also holds
 * each unit on the way in ({@code .new}) or out ({@code .old}). A repair undoes an exchange that
 * stopped half way.
 *
 * <p>It is created once. After that, files get into it only by rename, which creates no parents.
 * Its name includes its holder, so renaming it fences that run: if the run was only paused, each of
 * its further steps fails.
 */
record RenameSwap(OutputStorage storage, OutputPaths paths, String run, String holder)
    implements SwapDirectory {
  private static final Logger LOG = LoggerFactory.getLogger(RenameSwap.class);

  /** An owner-only directory, for units whose parent in the output restricts access. */
  private static final String PRIVATE = "_private";

  @Override
  public Path directory() {
    return new Path(paths.swaps(), run + "." + holder);
  }

  @Override
  public void create() throws IOException {
    storage.makeDirectory(directory());
  }

  @Override
  public boolean isHeld() throws IOException {
    return exists();
  }

  @Override
  public SwapDirectory heldBy(String other) {
    return new RenameSwap(storage, paths, run, other);
  }

  @Override
  public void handTo(String other) throws IOException {
    storage.move(directory(), heldBy(other).directory());
  }

  @Override
  public void checkPlaces(List<String> units) throws IOException {
    new UnitAssembler(storage, paths, paths.staging(run)).checkZones(units);
  }

  @Override
  public Exchange prepare(Journal journal, List<StagedUnit> units) throws IOException {
    List<UnitAssembler.AssembledUnit> assembled =
        new UnitAssembler(storage, paths, paths.staging(run)).build(units, journal.first());
    writeJournal(journal);
    return published -> {
      for (int i = 0; i < units.size(); i++) {
        int slot = journal.first() + i;
        String unit = units.get(i).directory();
        UnitAssembler.AssembledUnit incoming = assembled.get(i);
        OutputStorage.run("publish", paths.unit(unit), () -> exchange(slot, incoming, unit));
        published.accept(units.get(i));
        OutputStorage.cleanUp(() -> storage.delete(outgoing(area(incoming.restricted()), slot)));
      }
    };
  }

  /** Puts a whole directory in a unit's place. A journal must name the slot already. */
  private void exchange(int slot, UnitAssembler.AssembledUnit assembled, String unit)
      throws IOException {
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

  private Path area(boolean restricted) {
    return restricted ? new Path(directory(), PRIVATE) : directory();
  }

  @Override
  public List<Journal> repair() throws IOException {
    Set<String> names = new HashSet<>(storage.names(directory()));
    List<Journal> journals = journals(names);
    repair(journals, directory(), names);
    if (names.contains(PRIVATE)) {
      repair(journals, area(true), new HashSet<>(storage.names(area(true))));
    }
    checkHeld();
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
      throw fenced();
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

  private static Path incoming(Path area, int slot) {
    return new Path(area, "_" + slot + ".new");
  }

  private static Path outgoing(Path area, int slot) {
    return new Path(area, "_" + slot + ".old");
  }
}
