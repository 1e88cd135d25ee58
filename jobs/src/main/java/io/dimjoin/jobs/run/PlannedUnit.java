package io.dimjoin.jobs.run;

import io.dimjoin.jobs.enrich.FactFile;
import io.dimjoin.jobs.source.Unit;
import java.util.List;

/** A unit that is to be done, with its files' footers. */
public record PlannedUnit(Unit unit, List<FactFile> files) {

  public long rows() {
    return files.stream().mapToLong(file -> file.footer().rows()).sum();
  }

  long bytes() {
    return files.stream().mapToLong(file -> file.source().length()).sum();
  }

  /** The files that have rows. */
  public static List<FactFile> filesOf(List<PlannedUnit> units) {
    return units.stream()
        .flatMap(unit -> unit.files().stream())
        .filter(file -> file.footer().rows() > 0)
        .toList();
  }
}
