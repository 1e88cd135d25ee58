package io.dimjoin.jobs.run;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.bind.BoundJoin;
import io.dimjoin.jobs.enrich.Tally;
import io.dimjoin.jobs.report.JoinTotals;
import io.dimjoin.jobs.report.Ledger;
import io.dimjoin.jobs.source.FactSource;
import io.dimjoin.jobs.source.Unit;
import io.dimjoin.load.LookupLoader;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Counts what was written aside, and says which of it may not be published. */
record Checks(List<BoundJoin> joins, FactSource source, LookupLoader loader, Ledger ledger) {

  /** Judges all of one day's units. Returns why each refused one is, by its directory. */
  Map<String, DimjoinException> refusals(List<WrittenUnit> day, Map<String, Dimension> dimensions) {
    Map<String, DimjoinException> refusals =
        changedSources(day.stream().map(WrittenUnit::unit).toList());
    day.forEach(unit -> ledger.read(unit.rowsRead()));
    for (int position = 0; position < joins.size(); position++) {
      BoundJoin join = joins.get(position);
      Dimension dimension = Objects.requireNonNull(dimensions.get(join.spec().dimension()));
      Guards guards = new Guards(join, loader.table(dimension));
      Tally whole = new Tally(join.cells().size());
      Map<String, String> reasons = new LinkedHashMap<>();
      for (WrittenUnit unit : day) {
        Tally tally = count(unit, position);
        whole.add(tally);
        String directory = unit.unit().directory();
        guards.refuseUnit(tally).ifPresent(why -> reasons.put(directory, directory + ": " + why));
      }
      // Takes the place of a unit's own reason: it says more about the cause than a low rate does.
      guards
          .refuseDay(whole)
          .ifPresent(
              why ->
                  day.forEach(
                      unit ->
                          reasons.put(unit.unit().directory(), unit.unit().day() + ": " + why)));
      reasons.forEach((unit, why) -> refusals.putIfAbsent(unit, DimjoinException.dataRefused(why)));
    }
    return refusals;
  }

  /** The units whose files are no longer the ones that were pinned. */
  Map<String, DimjoinException> changedSources(List<Unit> units) {
    Map<String, DimjoinException> changed = new LinkedHashMap<>();
    for (Unit unit : units) {
      try {
        source.verify(unit);
      } catch (DimjoinException e) {
        changed.put(unit.directory(), e);
      }
    }
    return changed;
  }

  private Tally count(WrittenUnit unit, int position) {
    BoundJoin join = joins.get(position);
    Tally tally = new Tally(join.cells().size());
    unit.pieces().forEach(piece -> tally.add(piece.joins().get(position)));
    JoinTotals totals = ledger.join(join.spec().name());
    totals.addRows(tally.matched(), tally.missed(), tally.noKey(), tally.badCells());
    if (unit.rowsWritten() > 0) {
      for (BoundJoin.Result result : join.results()) {
        totals.addColumn(
            result.name(),
            unit.pieces()
                .flatMap(piece -> piece.filledColumns().stream())
                .anyMatch(result.name()::equalsIgnoreCase));
      }
    }
    return tally;
  }
}
