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
   * What was decided about a unit.
   *
   * @param replaced what the output holds in its place
   * @param before the figures of that
   * @param losses all that it has less of than the published units, whether refused or not
   * @param refusal null if it may be published
   */
  record Verdict(
      JoinedUnit unit,
      PublishedUnit replaced,
      FigureHistory before,
      List<String> losses,
      @Nullable DimjoinException refusal) {}

  /** The comparison of one unit with published ones, as it is worked out. */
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

  /** Judges all units that the run has of one day. The verdicts are in their order. */
  List<Verdict> judge(List<JoinedUnit> day) {
    return judge(day, /* appliesRates= */ true);
  }

  private List<Verdict> judge(List<JoinedUnit> day, boolean appliesRates) {
    List<JoinChecks> joins = joinChecks(day.get(0));
    Optional<DimjoinException> noKeys = noKeys(day, joins);
    return ParallelCalls.map(
        day,
        unit -> {
          PublishedUnit replaced = output.replacedBy(unit.unit());
          FigureHistory before =
              figuresOf(
                  replaced, unit.tallies().figures(), unit.tallies().figuresByPartition().values());
          Findings findings = compare(unit, replaced, before, joins);
          Optional<DimjoinException> refusal =
              byItself(unit.unit().directory(), unit.tallies(), joins)
                  .or(
                      () ->
                          lowRate(unit.unit().directory(), unit.tallies(), joins)
                              .filter(any -> appliesRates))
                  .or(() -> noKeys)
                  .or(() -> refusal(unit.unit(), findings));
          return new Verdict(unit, replaced, before, findings.losses, refusal.orElse(null));
        });
  }

  /**
   * Judges a day for {@code check}, which only warns of a low {@code min-match-rate}. Of a large
   * day it has the first rows of some files. They are not random, so what is scaled up from them is
   * a warning too.
   *
   * @param all the sampled rows of all units
   */
  List<DimjoinException> judgeSample(
      List<JoinedUnit> day, UnitTallies all, Consumer<String> warnings) {
    List<JoinChecks> joins = joinChecks(day.get(0));
    String name = day.get(0).unit().day().toString();
    lowRate(name, all, joins)
        .ifPresent(low -> warnings.accept(StringUtils.removeStart(low.getMessage(), name + ": ")));
    if (FactSample.isWhole(PlannedUnit.filesOf(day.stream().map(JoinedUnit::planned).toList()))) {
      return judge(day, /* appliesRates= */ false).stream()
          .map(Verdict::refusal)
          .filter(Objects::nonNull)
          .toList();
    }
    List<DimjoinException> refusals = new ArrayList<>();
    byItself(name, all, joins).or(() -> noKeys(day, joins)).ifPresent(refusals::add);
    for (JoinedUnit unit : day) {
      PublishedUnit replaced = output.replacedBy(unit.unit());
      Figures atMost = new Figures(unit.planned().rows(), unit.planned().rows(), Map.of());
      FigureHistory before = figuresOf(replaced, atMost, List.of(atMost));
      Findings certain = new Findings();
      compareDefinitions(unit, replaced, certain);
      compareFigures(before, atMost, certain);
      refusal(unit.unit(), certain).ifPresent(refusals::add);
      byItself(unit.unit().directory(), unit.tallies(), joins)
          .filter(any -> refusals.isEmpty())
          .ifPresent(refusals::add);
      if (unit.tallies().figures().rows() >= LossRules.EVIDENCE) {
        JoinedUnit scaled = unit.scaledUp();
        Figures now = scaled.tallies().figures();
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
    unit.tallies()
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
    return unit.tallies().joins().stream()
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
  private Optional<DimjoinException> byItself(
      String name, UnitTallies tallies, List<JoinChecks> joins) {
    Optional<DimjoinException> refusal = Optional.empty();
    for (int position = 0; position < joins.size(); position++) {
      JoinChecks join = joins.get(position);
      JoinTally all = tallies.of(any -> true).get(position);
      refusal = refusal.or(() -> join.badCells(name, all));
      for (Optional<Double> rate : ratesIn(tallies, position)) {
        JoinTally some = tallies.of(hasRate(position, rate)).get(position);
        refusal =
            join.expectsMatches(rate) ? refusal.or(() -> join.nothingFound(name, some)) : refusal;
      }
    }
    return refusal;
  }

  private Optional<DimjoinException> lowRate(
      String name, UnitTallies tallies, List<JoinChecks> joins) {
    Optional<DimjoinException> refusal = Optional.empty();
    for (int position = 0; position < joins.size(); position++) {
      JoinChecks join = joins.get(position);
      for (Optional<Double> rate : ratesIn(tallies, position)) {
        Figures.Join figures =
            tallies.figures(hasRate(position, rate)).join(join.join().spec().name());
        refusal = refusal.or(() -> rate.flatMap(least -> join.lowRate(name, figures, least)));
      }
    }
    return refusal;
  }

  /** Usually one. If a unit's partitions have several rates, those of each are judged apart. */
  private List<Optional<Double>> ratesIn(UnitTallies tallies, int join) {
    return tallies.partitions().stream().map(rates.get(join)::of).distinct().toList();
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
        UnitTallies tallies = unit.tallies();
        rows += tallies.figures(p -> join.expectsMatches(rate.of(p))).join(name).rows();
        withKey += tallies.figures().join(name).rowsWithKey();
      }
      if (rows >= LossRules.EVIDENCE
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
    Figures now = unit.tallies().figures();
    compareDefinitions(unit, replaced, findings);
    compareFigures(before, now, findings);
    replaced
        .partitions()
        .forEach(
            (partition, figures) -> {
              if (figures.latest().rows() > 0 && !unit.tallies().partitions().contains(partition)) {
                findings.losses.add(partition + " is no longer in the source");
              }
            });
    if (now.rows() >= LossRules.EVIDENCE && now.rows() > before.latest().rows()) {
      compareDays(unit, joins, findings);
    }
    return findings;
  }

  private void compareDefinitions(JoinedUnit unit, PublishedUnit replaced, Findings findings) {
    String where = UnitRecords.whereFingerprint(session.job());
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
    UnitTallies tallies = unit.tallies();
    Map<String, FigureHistory> recorded = earlier.getValue().recordedPartitions();
    Map<String, Figures> byPartition = tallies.figuresByPartition();
    for (int position = 0; position < joins.size(); position++) {
      String name = joins.get(position).join().spec().name();
      for (Optional<Double> rate : ratesIn(tallies, position)) {
        Predicate<String> chosen = hasRate(position, rate);
        Figures now = tallies.figures(chosen);
        Figures.Join old =
            earlier
                .getValue()
                .figures(only(recorded, chosen), now, only(byPartition, chosen).values())
                .latest()
                .joins()
                .get(name);
        if (old != null
            && now.rows() >= LossRules.EVIDENCE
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
