package io.dimjoin.jobs.enrich;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.Figures;
import io.dimjoin.jobs.facts.ParallelCalls;
import io.dimjoin.jobs.output.OutputTable;
import io.dimjoin.jobs.output.UnitRecord.FigureHistory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of a day's units may be published. It applies {@link JoinChecks} to each unit by
 * itself, and a {@link UnitComparison} with what is published. {@code docs/checks.md} describes all
 * checks.
 */
final class UnitChecks {

  /**
   * A unit with the result of its checks.
   *
   * @param before the figures of the replaced unit
   * @param losses each figure that is lower than the published one, whether refused or not
   * @param refusal null if it may be published
   */
  record CheckedUnit(
      JoinedUnit unit,
      FigureHistory before,
      List<String> losses,
      @Nullable DimjoinException refusal) {}

  private final JobSession session;
  private final OutputTable output;
  private final boolean acceptsLoss;
  private final boolean addsColumns;
  private final StructType outputSchema;

  private final PartitionGroups groups;
  private final Map<String, Boolean> hasNeverMatched = new HashMap<>();

  UnitChecks(JobSession session, RunPlan plan) {
    this.session = session;
    this.output = plan.output();
    this.acceptsLoss = plan.request().has(RunRequest.Option.ACCEPT_LOSS);
    this.addsColumns = plan.request().has(RunRequest.Option.ADD_COLUMNS);
    this.outputSchema = plan.outputSchema();

    this.groups = new PartitionGroups(session.job(), plan.source());
  }

  /** Checks all of the run's units of one day. The results are in the same order. */
  List<CheckedUnit> check(List<JoinedUnit> day) {
    return check(day, /* appliesRates= */ true);
  }

  private List<CheckedUnit> check(List<JoinedUnit> day, boolean appliesRates) {
    List<JoinChecks> joins = joinChecks(day.get(0));
    Optional<DimjoinException> noKeys = noKeys(day, joins);
    return ParallelCalls.map(
        day,
        unit -> {
          UnitComparison comparison =
              addsColumns
                  ? comparison(unit).compareAddition(output, joins)
                  : comparison(unit)
                      .compareDefinitions(outputSchema)
                      .compareTotals()
                      .comparePartitions()
                      .compareDays(output, joins);
          Optional<DimjoinException> refusal =
              badCellsOrNoMatch(unit.unit().directory(), unit.counters(), joins)
                  .or(
                      () ->
                          lowRate(unit.unit().directory(), unit.counters(), joins)
                              .filter(any -> appliesRates))
                  .or(() -> noKeys)
                  .or(() -> refusal(comparison));
          return new CheckedUnit(
              unit, comparison.before(), comparison.losses(), refusal.orElse(null));
        });
  }

  /**
   * Checks a day for the {@code check} command, which only warns of a low {@code min-match-rate}.
   * For a large day the sample is the first rows of some files. These are not random, so figures
   * that are scaled up from them also give only warnings.
   *
   * @param all the sampled rows of all units
   */
  List<DimjoinException> checkSample(
      List<JoinedUnit> day, UnitCounters all, Consumer<String> warnings) {
    List<JoinChecks> joins = joinChecks(day.get(0));
    String name = day.get(0).unit().day().toString();
    lowRate(name, all, joins)
        .ifPresent(low -> warnings.accept(StringUtils.removeStart(low.getMessage(), name + ": ")));
    if (FactSample.isWhole(PlannedUnit.filesOf(day.stream().map(JoinedUnit::planned).toList()))) {
      return check(day, /* appliesRates= */ false).stream()
          .map(CheckedUnit::refusal)
          .filter(Objects::nonNull)
          .toList();
    }
    List<DimjoinException> refusals = new ArrayList<>();
    badCellsOrNoMatch(name, all, joins).ifPresent(refusals::add);
    noKeys(day, joins).ifPresent(none -> warnings.accept("in the sample, " + none.getMessage()));
    for (JoinedUnit unit : day) {
      refusal(comparison(unit).compareDefinitions(outputSchema).compareRowsInFooters())
          .ifPresent(refusals::add);
      badCellsOrNoMatch(unit.unit().directory(), unit.counters(), joins)
          .filter(any -> refusals.isEmpty())
          .ifPresent(refusals::add);
      if (unit.counters().figures().rows() >= LossRules.MIN_TO_CHECK) {
        refusal(comparison(unit.scaledUp()).compareTotals().compareDays(output, joins))
            .map(DimjoinException::getMessage)
            .ifPresent(warnings);
      }
    }
    return refusals;
  }

  private UnitComparison comparison(JoinedUnit unit) {
    return new UnitComparison(session.job(), unit, output.replacedBy(unit.unit()), groups);
  }

  private Optional<DimjoinException> refusal(UnitComparison comparison) {
    return acceptsLoss ? Optional.empty() : comparison.refusal();
  }

  /** Notes what the run has published, for its later days. */
  void published(JoinedUnit unit) {
    unit.counters()
        .figures()
        .joins()
        .forEach(
            (join, figures) -> {
              if (figures.rowsMatched() > 0) {
                hasNeverMatched.put(join, false);
              }
            });
  }

  List<JoinChecks> joinChecks(JoinedUnit unit) {
    return unit.counters().joins().stream()
        .map(
            join ->
                new JoinChecks(
                    join,
                    session
                        .loader()
                        .source(session.dimension(join.spec().dimension(), unit.unit().day())),
                    JoinChecks.seeMisses(session.job(), unit.unit().day())))
        .toList();
  }

  /** Bad cells, and joins that find nothing at all. */
  private Optional<DimjoinException> badCellsOrNoMatch(
      String name, UnitCounters counters, List<JoinChecks> joins) {
    Optional<DimjoinException> refusal = Optional.empty();
    for (int position = 0; position < joins.size(); position++) {
      JoinChecks join = joins.get(position);
      JoinCounter all = counters.of(any -> true).get(position);
      refusal = refusal.or(() -> join.badCells(name, all));
      for (PartitionGroups.Group group : groups.of(position, counters.partitions())) {
        JoinCounter some = counters.of(group::has).get(position);
        if (join.expectsMatches(group.rate())) {
          refusal = refusal.or(() -> join.nothingFound(name + group.suffix(), some));
        }
      }
    }
    return refusal;
  }

  private Optional<DimjoinException> lowRate(
      String name, UnitCounters counters, List<JoinChecks> joins) {
    Optional<DimjoinException> refusal = Optional.empty();
    for (int position = 0; position < joins.size(); position++) {
      JoinChecks join = joins.get(position);
      for (PartitionGroups.Group group : groups.of(position, counters.partitions())) {
        if (refusal.isEmpty() && group.rate().isPresent()) {
          Figures.Join figures = counters.figures(group::has).join(join.join().spec().name());
          refusal = join.lowRate(name + group.suffix(), figures, group.rate().get());
        }
      }
    }
    return refusal;
  }

  /** Refuses a day with no key at all, unless the join is known to work in this output. */
  private Optional<DimjoinException> noKeys(List<JoinedUnit> day, List<JoinChecks> joins) {
    for (int position = 0; position < joins.size(); position++) {
      JoinChecks join = joins.get(position);
      int current = position;
      String name = join.join().spec().name();
      long rows = 0;
      long withKey = 0;
      for (JoinedUnit unit : day) {
        UnitCounters counters = unit.counters();
        rows +=
            counters.figures(p -> join.expectsMatches(groups.rate(current, p))).join(name).rows();
        withKey += counters.figures().join(name).rowsWithKey();
      }
      if (rows >= LossRules.MIN_TO_CHECK
          && withKey == 0
          && hasNeverMatched.computeIfAbsent(name, output::hasNeverMatched)) {
        return Optional.of(join.noKeys(day.get(0).unit().day().toString(), rows));
      }
    }
    return Optional.empty();
  }
}
