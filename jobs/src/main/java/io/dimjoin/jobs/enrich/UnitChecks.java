package io.dimjoin.jobs.enrich;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.Figures;
import io.dimjoin.jobs.enrich.LossRules.Loss;
import io.dimjoin.jobs.facts.FactUnit;
import io.dimjoin.jobs.facts.ParallelCalls;
import io.dimjoin.jobs.output.OutputTable;
import io.dimjoin.jobs.output.PublishedUnit;
import io.dimjoin.jobs.output.UnitRecord.FigureHistory;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of a day's units may be published. It finds the published figures that {@link
 * LossRules} needs, and applies {@link JoinChecks}. {@code docs/checks.md} describes them all.
 */
final class UnitChecks {
  private static final int LOSSES_SHOWN = 4;

  /**
   * A unit with the result of its checks.
   *
   * @param replaced the published unit that it would replace
   * @param before the figures of the replaced unit
   * @param losses each figure that is lower than the published one, whether refused or not
   * @param refusal null if it may be published
   */
  record CheckedUnit(
      JoinedUnit unit,
      PublishedUnit replaced,
      FigureHistory before,
      List<String> losses,
      @Nullable DimjoinException refusal) {}

  /** Collects the losses that the comparison of one unit with published ones finds. */
  private static final class Findings {
    private final List<String> losses = new ArrayList<>();
    private final List<String> refused = new ArrayList<>();
    private String cause = "";

    void refuse(String loss, String likelyCause) {
      cause = refused.isEmpty() ? likelyCause : cause;
      refused.add(loss);
    }
  }

  private final JobSession session;
  private final OutputTable output;
  private final boolean acceptsLoss;
  private final StructType outputSchema;

  private final List<MatchRates> rates;
  private final Map<String, Boolean> hasNeverMatched = new HashMap<>();

  UnitChecks(JobSession session, RunPlan plan) {
    this.session = session;
    this.output = plan.output();
    this.acceptsLoss = plan.request().has(RunRequest.Option.ACCEPT_LOSS);
    this.outputSchema = plan.outputSchema();

    this.rates =
        session.job().joins().stream()
            .map(
                join -> new MatchRates(join, List.of(plan.source().partitionSchema().fieldNames())))
            .toList();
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
          PublishedUnit replaced = output.replacedBy(unit.unit());
          FigureHistory before =
              figuresOf(
                  replaced,
                  unit.counters().figures(),
                  unit.counters().figuresByPartition().values());
          Findings findings = compare(unit, replaced, before, joins);
          Optional<DimjoinException> refusal =
              badCellsOrNoMatch(unit.unit().directory(), unit.counters(), joins)
                  .or(
                      () ->
                          lowRate(unit.unit().directory(), unit.counters(), joins)
                              .filter(any -> appliesRates))
                  .or(() -> noKeys)
                  .or(() -> refusal(unit.unit(), findings));
          return new CheckedUnit(unit, replaced, before, findings.losses, refusal.orElse(null));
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
    badCellsOrNoMatch(name, all, joins).or(() -> noKeys(day, joins)).ifPresent(refusals::add);
    for (JoinedUnit unit : day) {
      PublishedUnit replaced = output.replacedBy(unit.unit());
      Figures atMost = new Figures(unit.planned().rows(), unit.planned().rows(), Map.of());
      FigureHistory before = figuresOf(replaced, atMost, List.of(atMost));
      Findings certain = new Findings();
      compareDefinitions(unit, replaced, certain);
      compareFigures(before, atMost, certain);
      refusal(unit.unit(), certain).ifPresent(refusals::add);
      badCellsOrNoMatch(unit.unit().directory(), unit.counters(), joins)
          .filter(any -> refusals.isEmpty())
          .ifPresent(refusals::add);
      if (unit.counters().figures().rows() >= LossRules.MIN_TO_CHECK) {
        JoinedUnit scaled = unit.scaledUp();
        Figures now = scaled.counters().figures();
        Findings likely = new Findings();
        compareFigures(figuresOf(replaced, now, List.of(now)), now, likely);
        compareDays(scaled, joins, likely);
        refusal(unit.unit(), likely).map(DimjoinException::getMessage).ifPresent(warnings);
      }
    }
    return refusals;
  }

  private static FigureHistory figuresOf(
      PublishedUnit unit, Figures now, Collection<Figures> parts) {
    return unit.figures(unit.partitions(), now, parts);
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
                        .source(session.dimension(join.spec().dimension(), unit.unit().day()))))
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
      for (Optional<Double> rate : ratesIn(counters, position)) {
        JoinCounter some = counters.of(hasRate(position, rate)).get(position);
        refusal =
            join.expectsMatches(rate) ? refusal.or(() -> join.nothingFound(name, some)) : refusal;
      }
    }
    return refusal;
  }

  private Optional<DimjoinException> lowRate(
      String name, UnitCounters counters, List<JoinChecks> joins) {
    Optional<DimjoinException> refusal = Optional.empty();
    for (int position = 0; position < joins.size(); position++) {
      JoinChecks join = joins.get(position);
      for (Optional<Double> rate : ratesIn(counters, position)) {
        Figures.Join figures =
            counters.figures(hasRate(position, rate)).join(join.join().spec().name());
        refusal = refusal.or(() -> rate.flatMap(least -> join.lowRate(name, figures, least)));
      }
    }
    return refusal;
  }

  /**
   * Usually one. If a unit's partitions have several rates, each rate's partitions are checked
   * separately.
   */
  private List<Optional<Double>> ratesIn(UnitCounters counters, int join) {
    return counters.partitions().stream().map(rates.get(join)::of).distinct().toList();
  }

  private Predicate<String> hasRate(int join, Optional<Double> rate) {
    return partition -> rates.get(join).of(partition).equals(rate);
  }

  /** Refuses a day with no key at all, unless the join is known to work in this output. */
  private Optional<DimjoinException> noKeys(List<JoinedUnit> day, List<JoinChecks> joins) {
    for (int position = 0; position < joins.size(); position++) {
      JoinChecks join = joins.get(position);
      MatchRates rate = rates.get(position);
      String name = join.join().spec().name();
      long rows = 0;
      long withKey = 0;
      for (JoinedUnit unit : day) {
        UnitCounters counters = unit.counters();
        rows += counters.figures(p -> join.expectsMatches(rate.of(p))).join(name).rows();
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

  private Findings compare(
      JoinedUnit unit, PublishedUnit replaced, FigureHistory before, List<JoinChecks> joins) {
    Findings findings = new Findings();
    Figures now = unit.counters().figures();
    compareDefinitions(unit, replaced, findings);
    compareFigures(before, now, findings);
    replaced
        .partitions()
        .forEach(
            (partition, figures) -> {
              if (figures.latest().rows() > 0
                  && !unit.counters().partitions().contains(partition)) {
                findings.losses.add(partition + " is no longer in the source");
              }
            });
    if (now.rows() >= LossRules.MIN_TO_CHECK && now.rows() > before.latest().rows()) {
      compareDays(unit, joins, findings);
    }
    return findings;
  }

  private void compareDefinitions(JoinedUnit unit, PublishedUnit replaced, Findings findings) {
    String where = UnitRecorder.whereFingerprint(session.job());
    if (!where.isEmpty() && replaced.lacksWhere(where)) {
      String loss = "fact.where is new or has changed";
      findings.losses.add(loss);
      findings.refuse(loss, "Another job may be writing to this output.");
    }
    Set<String> written = unit.writtenColumns();
    List<String> others =
        Arrays.stream(outputSchema.fieldNames()).filter(name -> !written.contains(name)).toList();
    // Most runs write every column, and so read no published footer.
    if (!others.isEmpty()) {
      for (String column :
          others.stream().filter(replaced.columnsWithValues()::contains).toList()) {
        String loss = "column '%s' had values and is no longer written".formatted(column);
        findings.losses.add(loss);
        findings.refuse(
            loss, "The job or the source has lost a column, or another job writes to this output.");
      }
    }
  }

  private void compareFigures(FigureHistory before, Figures now, Findings findings) {
    List<Loss> latest = LossRules.againstReplaced(before.latest(), now);
    latest.forEach(loss -> findings.losses.add(loss.toString()));
    for (Loss loss : LossRules.againstReplaced(before.highest(), now)) {
      if (loss.exceeds(session.job().maxLoss())) {
        findings.refuse(loss + (latest.contains(loss) ? "" : " over several runs"), loss.cause());
      }
    }
  }

  private void compareDays(JoinedUnit unit, List<JoinChecks> joins, Findings findings) {
    Map.Entry<LocalDate, PublishedUnit> earlier = output.dayBefore(unit.unit()).orElse(null);
    if (earlier == null) {
      return;
    }
    UnitCounters counters = unit.counters();
    Map<String, FigureHistory> recorded = earlier.getValue().recordedPartitions();
    Map<String, Figures> byPartition = counters.figuresByPartition();
    for (int position = 0; position < joins.size(); position++) {
      String name = joins.get(position).join().spec().name();
      for (Optional<Double> rate : ratesIn(counters, position)) {
        Predicate<String> chosen = hasRate(position, rate);
        Figures now = counters.figures(chosen);
        Figures.Join old =
            earlier
                .getValue()
                .figures(only(recorded, chosen), now, only(byPartition, chosen).values())
                .latest()
                .joins()
                .get(name);
        if (old != null
            && now.rows() >= LossRules.MIN_TO_CHECK
            && joins.get(position).expectsMatches(rate)) {
          for (Loss loss :
              LossRules.againstDayBefore(name, old, now.join(name), rate.isPresent())) {
            String text = loss + " since " + earlier.getKey();
            findings.losses.add(text);
            findings.refuse(text, loss.cause());
          }
        }
      }
    }
  }

  private static <T> Map<String, T> only(Map<String, T> partitions, Predicate<String> chosen) {
    Map<String, T> some = new TreeMap<>(partitions);
    some.keySet().removeIf(chosen.negate());
    return some;
  }

  private Optional<DimjoinException> refusal(FactUnit unit, Findings findings) {
    if (acceptsLoss || findings.refused.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        DimjoinException.dataRefused(
            "%s: %s. Likely cause: %s If the loss is intended, pass --accept-loss."
                .formatted(
                    unit.directory(),
                    findings.refused.stream().limit(LOSSES_SHOWN).collect(Collectors.joining("; ")),
                    StringUtils.uncapitalize(findings.cause))));
  }
}
