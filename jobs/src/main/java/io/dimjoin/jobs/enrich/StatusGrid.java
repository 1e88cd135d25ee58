package io.dimjoin.jobs.enrich;

import io.dimjoin.jobs.facts.FactSource;
import io.dimjoin.jobs.facts.FactUnit;
import io.dimjoin.jobs.output.OutputTable;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** {@code status}: a calendar that shows whether each day's output is up to date. */
final class StatusGrid {
  private static final int UNITS_NAMED = 3;

  /** From best to worst. A day has the state of its worst unit that has a source. */
  private enum State {
    NO_SOURCE("no source"),
    DONE("done"),
    STALE("stale"),
    MISSING("missing");

    final String label;

    State(String label) {
      this.label = label;
    }
  }

  private final FactSource source;
  private final OutputTable output;
  private final UnitRecorder records;
  private final Map<State, Integer> totals = new EnumMap<>(State.class);
  private final List<String> details = new ArrayList<>();

  private StatusGrid(JobSession session, RunRequest request) {
    this.source = session.source(request.partitions());
    this.output = session.output(source, /* takeOver= */ false);
    this.records = new UnitRecorder(session, output, request.from());
  }

  static void print(JobSession session, RunRequest request, Consumer<String> out) {
    new StatusGrid(session, request).print(request.days(), out);
  }

  private void print(List<LocalDate> days, Consumer<String> out) {
    out.accept(row("week of", List.of("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")));
    List<String> week = new ArrayList<>();
    for (LocalDate day : days) {
      LocalDate monday = day.with(DayOfWeek.MONDAY);
      while (monday.plusDays(week.size()).isBefore(day)) {
        week.add("");
      }
      State state = stateOf(day);
      totals.merge(state, 1, Integer::sum);
      week.add(day.getDayOfMonth() + " " + state.label);
      if (week.size() == 7 || day.equals(days.get(days.size() - 1))) {
        out.accept(row(monday.toString(), week));
        week.clear();
      }
    }
    out.accept("");
    details.forEach(out);
    out.accept(
        totals.entrySet().stream()
            .map(total -> total.getValue() + " " + total.getKey().label)
            .collect(Collectors.joining(", ", "days: ", "")));
  }

  private static String row(String label, List<String> cells) {
    return cells.stream()
        .map(cell -> String.format(Locale.ROOT, "%-13s", cell))
        .collect(Collectors.joining("", String.format(Locale.ROOT, "%-12s", label), ""))
        .stripTrailing();
  }

  private State stateOf(LocalDate day) {
    Map<State, List<String>> units = new EnumMap<>(State.class);
    for (FactUnit unit : source.units(day)) {
      units.computeIfAbsent(stateOf(unit), unused -> new ArrayList<>()).add(unit.directory());
    }
    State worst = State.NO_SOURCE;
    for (var alike : units.entrySet()) {
      worst = alike.getKey();
      // If all units have one state, the grid already shows it.
      if (units.size() > 1 && worst != State.DONE) {
        List<String> names = alike.getValue();
        details.add(
            "%s %s: %s%s"
                .formatted(
                    day,
                    worst.label,
                    names.stream().limit(UNITS_NAMED).collect(Collectors.joining(", ")),
                    names.size() > UNITS_NAMED
                        ? " and " + (names.size() - UNITS_NAMED) + " more"
                        : ""));
      }
    }
    return worst;
  }

  private State stateOf(FactUnit unit) {
    if (unit.partitions().isEmpty()) {
      return State.NO_SOURCE;
    }
    if (records.current(source, unit).isPresent()) {
      return State.DONE;
    }
    return output.unit(unit.directory()).exists() ? State.STALE : State.MISSING;
  }
}
