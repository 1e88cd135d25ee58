package io.dimjoin.jobs.run;

import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.enrich.FactFile;
import io.dimjoin.jobs.enrich.Loads;
import io.dimjoin.jobs.enrich.Sample;
import io.dimjoin.jobs.enrich.Tally;
import io.dimjoin.jobs.enrich.TypedJob;
import io.dimjoin.jobs.enrich.UnitTallies;
import io.dimjoin.jobs.publish.OutputTable;
import io.dimjoin.jobs.report.Figures;
import io.dimjoin.jobs.report.Ledger;
import io.dimjoin.jobs.report.Summary;
import io.dimjoin.jobs.source.FactSource;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.spark.sql.types.StructField;

/** {@code check --day}: a job against the real tables and a sample of rows, writing nothing. */
public final class Rehearsal {
  private Rehearsal() {}

  /** Says what it finds, and fails if the sample shows that a run would. */
  public static void run(Workspace workspace, Request request, Consumer<String> out) {
    LocalDate day = request.from();
    FactSource source = workspace.source(request.partitions());
    workspace.checkWriteSettings();
    OutputTable output = workspace.output(source, /* takeOver= */ false);
    output.checkOwner();
    Plan plan =
        new Plan(
            workspace,
            source,
            output,
            request,
            new Ledger(workspace.job().file(), true),
            unit -> false);
    plan.survey(output::checkApartFrom);
    List<PlannedUnit> units = plan.nextBatch().units();
    TypedJobs jobs = plan.jobs();
    out.accept(
        String.format(
            Locale.ROOT,
            "facts   %,d rows of %d columns, in %,d units",
            units.stream().mapToLong(PlannedUnit::rows).sum(),
            jobs.widest().facts().data().size(),
            units.size()));
    for (StructField column : jobs.widest().results().fields()) {
      out.accept("adds    " + column.name() + " " + column.dataType().simpleString());
    }
    workspace.reach(day);
    UnitChecks checks = new UnitChecks(workspace, plan);

    Map<TypedJob, List<PlannedUnit>> byJob = new LinkedHashMap<>();
    units.forEach(unit -> byJob.computeIfAbsent(jobs.of(unit), job -> new ArrayList<>()).add(unit));
    List<JoinedUnit> sampled = new ArrayList<>();
    byJob.forEach((job, alike) -> sampled.addAll(sample(workspace, job, alike)));
    UnitTallies all = new UnitTallies(jobs.widest().bound().joins());
    for (JoinedUnit unit : sampled) {
      unit.tallies().partitions().forEach(p -> all.add(p, unit.tallies().of(p::equals)));
    }
    checks.joinChecks(sampled.get(0)).forEach(join -> describe(join, all.figures(), out));

    List<DimjoinException> refusals =
        checks.judgeSample(sampled, all, warning -> out.accept("warning " + warning));
    if (!refusals.isEmpty()) {
      throw Failures.combine(DimjoinException.Kind.DATA_REFUSED, "In the sample, ", refusals);
    }
  }

  private static List<JoinedUnit> sample(
      Workspace workspace, TypedJob job, List<PlannedUnit> units) {
    List<FactFile> files = PlannedUnit.filesOf(units);
    try (Loads loads = workspace.loads(job, workspace.dimensions(units.get(0).unit().day()))) {
      Map<FactFile, List<Tally>> byFile =
          files.isEmpty() ? Map.of() : new Sample(job, files, loads).tallies();
      List<JoinedUnit> sampled = new ArrayList<>();
      for (PlannedUnit unit : units) {
        UnitTallies tallies = new UnitTallies(job.bound().joins());
        for (FactFile file : unit.files()) {
          List<Tally> own = byFile.get(file);
          if (own != null) {
            tallies.add(file.partition().directory(), own);
          }
        }
        sampled.add(new JoinedUnit(unit, job, tallies, List.of()));
      }
      return sampled;
    }
  }

  private static void describe(JoinChecks join, Figures sample, Consumer<String> out) {
    String name = join.join().spec().name();
    Figures.Join figures = sample.join(name);
    out.accept(
        String.format(
            Locale.ROOT,
            "join    %s: %,d of %,d sampled keys found%s; %,d rows matched, %,d missed, %,d no key",
            name,
            figures.keysFound(),
            figures.keys(),
            figures.keys() == 0
                ? ""
                : " (" + Summary.share(figures.keysFound(), figures.keys()) + ")",
            figures.rowsMatched(),
            figures.rowsWithKey() - figures.rowsMatched(),
            figures.rows() - figures.rowsWithKey()));
    for (DimensionColumn unseen : join.unseenCells(figures)) {
      out.accept("        never seen: " + JoinChecks.describe(List.of(unseen)));
    }
  }
}
