package io.dimjoin.jobs.run;

import io.dimjoin.DimjoinException;
import io.dimjoin.DimjoinException.Kind;
import io.dimjoin.jobs.report.Ledger;
import io.dimjoin.jobs.report.UnitState;
import io.dimjoin.jobs.run.Batches.Batch;
import io.dimjoin.jobs.source.Unit;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.types.StructType;

/** Takes claimed batches to their publishing: write aside, check, publish, day by day. */
final class Execution {
  private static final int REASONS_SHOWN = 10;

  private final Grouper grouper;
  private final Checks checks;
  private final Publisher publisher;
  private final StructType schema;
  private final boolean keepGoing;
  private final Ledger ledger;
  private final List<DimjoinException> refusals = new ArrayList<>();

  Execution(
      Grouper grouper, Checks checks, Publisher publisher, StructType schema, boolean keepGoing) {
    this.grouper = grouper;
    this.checks = checks;
    this.publisher = publisher;
    this.schema = schema;
    this.keepGoing = keepGoing;
    this.ledger = checks.ledger();
  }

  void run(Batch batch, Progress progress) {
    List<PlannedUnit> left = new ArrayList<>(batch.units());
    List<WrittenUnit> waiting = new ArrayList<>();
    while (!left.isEmpty()) {
      progress.at(left.get(0).unit().day(), left.get(left.size() - 1).unit().day());
      List<WrittenUnit> written = writeSome(left, batch);
      List<PlannedUnit> done = left.subList(0, written.size());
      progress.advance(done.stream().mapToLong(PlannedUnit::bytes).sum());
      done.clear();
      waiting.addAll(written);
      // The guards judge a day as a whole, so none of it goes out until all of it is written.
      while (!waiting.isEmpty()
          && (left.isEmpty() || left.get(0).unit().day().isAfter(waiting.get(0).unit().day()))) {
        LocalDate first = waiting.get(0).unit().day();
        List<WrittenUnit> day =
            waiting.stream().takeWhile(u -> u.unit().day().equals(first)).toList();
        waiting.subList(0, day.size()).clear();
        publish(day, batch);
      }
    }
  }

  /**
   * A file that changes under a task fails it in any number of ways, so the pins are asked first.
   */
  private List<WrittenUnit> writeSome(List<PlannedUnit> left, Batch batch) {
    try {
      return grouper.writeSome(left, batch.dimensions(), publisher.scratch());
    } catch (Exception e) {
      List<Unit> units = left.stream().map(PlannedUnit::unit).toList();
      Map<String, DimjoinException> changed = checks.changedSources(units);
      if (changed.isEmpty()) {
        throw e;
      }
      refuse(units, changed);
      left.removeIf(unit -> changed.containsKey(unit.unit().directory()));
      return List.of();
    }
  }

  private void publish(List<WrittenUnit> day, Batch batch) {
    Map<String, DimjoinException> refused =
        ledger.steps().time("check", () -> checks.refusals(day, batch.dimensions()));
    refuse(day.stream().map(WrittenUnit::unit).toList(), refused);
    List<WrittenUnit> passed =
        day.stream().filter(u -> !refused.containsKey(u.unit().directory())).toList();
    ledger.steps().run("publish", () -> publisher.publish(passed, schema, this::published));
  }

  private void published(WrittenUnit written) {
    Unit unit = written.unit();
    ledger.unit(
        unit.directory(),
        unit.day(),
        UnitState.PUBLISHED,
        written.rowsWritten(),
        written.writers(),
        null);
  }

  private void refuse(List<Unit> units, Map<String, DimjoinException> reasons) {
    for (Unit unit : units) {
      DimjoinException reason = reasons.get(unit.directory());
      if (reason != null) {
        refusals.add(reason);
        ledger.unit(
            unit.directory(), unit.day(), UnitState.REFUSED, 0, List.of(), reason.getMessage());
      }
    }
    if (!keepGoing) {
      failIfAnyRefused();
    }
  }

  void failIfAnyRefused() {
    if (refusals.isEmpty()) {
      return;
    }
    List<String> reasons = refusals.stream().map(DimjoinException::getMessage).distinct().toList();
    // A retry helps only if nothing was refused for its data.
    boolean retry = refusals.stream().allMatch(refusal -> refusal.kind() == Kind.UNAVAILABLE);
    throw new DimjoinException(
        retry ? Kind.UNAVAILABLE : Kind.DATA_REFUSED, Failures.lines(reasons, REASONS_SHOWN), null);
  }
}
