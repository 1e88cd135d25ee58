package io.dimjoin.jobs.run;

import io.dimjoin.DimjoinException;
import io.dimjoin.DimjoinException.Kind;
import io.dimjoin.jobs.analysis.BoundJoin;
import io.dimjoin.jobs.enrich.TypedJob;
import io.dimjoin.jobs.report.Figures;
import io.dimjoin.jobs.report.JoinTotals;
import io.dimjoin.jobs.report.Ledger;
import io.dimjoin.jobs.run.Batches.Batch;
import io.dimjoin.jobs.run.UnitChecks.Verdict;
import io.dimjoin.jobs.source.FactSource;
import io.dimjoin.jobs.source.Unit;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Takes claimed batches to their publishing: write aside, check, publish, day by day. */
final class Execution {
  private static final int REASONS_SHOWN = 10;

  private final TypedJobs jobs;
  private final Grouper grouper;
  private final UnitChecks checks;
  private final Publisher publisher;
  private final FactSource source;
  private final boolean keepGoing;
  private final Ledger ledger;
  private final List<DimjoinException> refusals = new ArrayList<>();

  Execution(
      TypedJobs jobs,
      Grouper grouper,
      UnitChecks checks,
      Publisher publisher,
      FactSource source,
      boolean keepGoing,
      Ledger ledger) {
    this.jobs = jobs;
    this.grouper = grouper;
    this.checks = checks;
    this.publisher = publisher;
    this.source = source;
    this.keepGoing = keepGoing;
    this.ledger = ledger;
  }

  void run(Batch batch, Progress progress) {
    List<PlannedUnit> left = new ArrayList<>(batch.units());
    SortedMap<LocalDate, List<JoinedUnit>> waiting = new TreeMap<>();
    while (!left.isEmpty()) {
      progress.at(left.get(0).unit().day(), left.get(left.size() - 1).unit().day());
      for (JoinedUnit unit : writeSome(left, batch)) {
        progress.advance(unit.planned().bytes());
        waiting.computeIfAbsent(unit.unit().day(), day -> new ArrayList<>()).add(unit);
      }
      // A refusal holds back the whole day, so a day waits until all of it is written.
      Map<LocalDate, List<JoinedUnit>> complete =
          left.isEmpty() ? waiting : waiting.headMap(left.get(0).unit().day());
      complete.values().forEach(this::publish);
      complete.clear();
    }
  }

  /**
   * Writes or refuses the first unit and others that are typed like it, and takes them off the
   * list.
   */
  private List<JoinedUnit> writeSome(List<PlannedUnit> left, Batch batch) {
    TypedJob job;
    try {
      job = jobs.of(left.get(0));
    } catch (DimjoinException e) {
      refuse(left.remove(0).unit(), e, null, List.of());
      stopUnlessKeepGoing();
      return List.of();
    }
    List<PlannedUnit> alike = left.stream().filter(unit -> jobs.isTypedAs(unit, job)).toList();
    try {
      List<JoinedUnit> written =
          grouper.writeSome(job, alike, batch.dimensions(), publisher.scratch());
      Set<String> done =
          written.stream().map(unit -> unit.unit().directory()).collect(Collectors.toSet());
      left.removeIf(unit -> done.contains(unit.unit().directory()));
      return written;
    } catch (Exception e) {
      // A file that changes under a task fails it in any number of ways, so that is checked first.
      if (!left.removeIf(unit -> refuseIfChanged(unit.unit()))) {
        throw e;
      }
      stopUnlessKeepGoing();
      return List.of();
    }
  }

  private boolean refuseIfChanged(Unit unit) {
    try {
      source.verify(unit);
      return false;
    } catch (DimjoinException e) {
      refuse(unit, e, null, List.of());
      return true;
    }
  }

  private void publish(List<JoinedUnit> day) {
    List<Verdict> passed = ledger.steps().time("check", () -> check(day));
    stopUnlessKeepGoing();
    ledger.steps().run("publish", () -> publisher.publish(passed, this::published));
  }

  private List<Verdict> check(List<JoinedUnit> day) {
    day.sort(Comparator.comparing(unit -> unit.unit().directory()));
    day.forEach(this::count);
    List<Verdict> passed = new ArrayList<>();
    for (Verdict verdict : checks.judge(day)) {
      Unit unit = verdict.unit().unit();
      if (refuseIfChanged(unit)) {
        continue;
      }
      if (verdict.refusal() == null) {
        passed.add(verdict);
      } else {
        refuse(unit, verdict.refusal(), verdict.unit().tallies().figures(), verdict.losses());
      }
    }
    return passed;
  }

  private void count(JoinedUnit unit) {
    ledger.read(unit.planned().rows());
    List<BoundJoin> joins = unit.tallies().joins();
    Figures figures = unit.tallies().figures();
    Set<String> filled = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    unit.pieces().forEach(piece -> filled.addAll(piece.filledColumns()));
    for (int position = 0; position < joins.size(); position++) {
      BoundJoin join = joins.get(position);
      JoinTotals totals = ledger.join(join.spec().name());
      totals.addRows(
          figures.join(join.spec().name()),
          unit.tallies().of(any -> true).get(position).badCells());
      if (figures.rowsWritten() > 0) {
        join.results()
            .forEach(result -> totals.addColumn(result.name(), filled.contains(result.name())));
      }
    }
  }

  private void published(Verdict verdict) {
    JoinedUnit written = verdict.unit();
    Unit unit = written.unit();
    checks.published(written);
    ledger.published(
        unit.directory(),
        unit.day(),
        written.writers(),
        written.tallies().figures(),
        verdict.losses());
  }

  private void refuse(
      Unit unit, DimjoinException reason, @Nullable Figures figures, List<String> losses) {
    refusals.add(reason);
    ledger.refused(unit.directory(), unit.day(), reason, figures, losses);
  }

  private void stopUnlessKeepGoing() {
    if (!keepGoing) {
      failIfAnyRefused();
    }
  }

  void failIfAnyRefused() {
    if (refusals.isEmpty()) {
      return;
    }
    // A retry helps only if nothing was refused for its data.
    boolean retry = refusals.stream().allMatch(refusal -> refusal.kind() == Kind.UNAVAILABLE);
    throw summary(retry ? Kind.UNAVAILABLE : Kind.DATA_REFUSED, "", refusals);
  }

  /** One failure for several, with the samples of those that it shows. */
  static DimjoinException summary(Kind kind, String prefix, List<DimjoinException> refusals) {
    List<String> reasons =
        refusals.stream().map(DimjoinException::storableMessage).distinct().toList();
    String samples =
        refusals.stream()
            .limit(REASONS_SHOWN)
            .map(
                refusal -> StringUtils.removeStart(refusal.getMessage(), refusal.storableMessage()))
            .distinct()
            .collect(Collectors.joining());
    return new DimjoinException(kind, prefix + Failures.lines(reasons, REASONS_SHOWN), null)
        .withSample(StringUtils.removeStart(samples, "\n"));
  }
}
