package io.dimjoin.jobs.output;

import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Units of any depth. Two overlap if they are the same or one is inside the other. */
final class UnitSet {
  private final Set<String> units;
  private final Set<String> ancestors = new HashSet<>();

  UnitSet(List<String> units) {
    this.units = Set.copyOf(units);
    for (String unit : units) {
      OutputPaths.checkVisible(unit);
      ancestors.addAll(OutputPaths.ancestors(unit));
    }
  }

  boolean covers(String unit) {
    return units.contains(unit) || OutputPaths.ancestors(unit).stream().anyMatch(units::contains);
  }

  Optional<String> firstOverlapping(List<String> others) {
    return others.stream().filter(unit -> ancestors.contains(unit) || covers(unit)).findFirst();
  }
}
