package io.dimjoin.jobs.inspect;

import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.bind.BoundJoin;
import io.dimjoin.jobs.enrich.FactFile;
import io.dimjoin.jobs.enrich.Loads;
import io.dimjoin.jobs.enrich.Sample;
import io.dimjoin.jobs.enrich.Tally;
import io.dimjoin.jobs.enrich.TypedJob;
import io.dimjoin.jobs.report.Summary;
import io.dimjoin.jobs.run.Destination;
import io.dimjoin.jobs.run.Guards;
import io.dimjoin.jobs.run.Plan;
import io.dimjoin.jobs.run.PlannedUnit;
import io.dimjoin.jobs.run.Request;
import io.dimjoin.jobs.run.Workspace;
import io.dimjoin.jobs.source.FactSource;
import io.dimjoin.load.LoadStats;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import org.apache.spark.sql.types.StructField;

/** {@code check --day}: a job against the real tables and a sample of keys, writing nothing. */
public final class Rehearsal {
  private Rehearsal() {}

  /** Says what it finds, and fails as a run on the sampled rows would. */
  public static void run(Workspace workspace, Request request, Consumer<String> out) {
    LocalDate day = request.from();
    FactSource source = workspace.source(request.partitions());
    Destination destination = new Destination(workspace, source);
    Plan plan = new Plan(workspace, source);
    plan.survey(request, destination::checkApartFrom);
    List<PlannedUnit> units = plan.take(day);
    TypedJob job = workspace.type(plan.facts(), day);
    out.accept(
        String.format(
            Locale.ROOT,
            "facts   %,d rows of %d columns, in %,d units",
            units.stream().mapToLong(PlannedUnit::rows).sum(),
            plan.facts().data().size(),
            units.size()));
    for (StructField column : job.results().fields()) {
      out.accept("adds    " + column.name() + " " + column.dataType().simpleString());
    }
    workspace.reach(day);
    List<FactFile> files = PlannedUnit.filesOf(units);
    if (!files.isEmpty()) {
      try (Loads loads = workspace.loads(job, workspace.dimensions(day))) {
        judge(workspace, job, new Sample(job, files, loads), out);
      }
    }
    destination.check(false);
    destination.schemaWith(job.output(), plan);
  }

  private static void judge(
      Workspace workspace, TypedJob job, Sample sample, Consumer<String> out) {
    List<String> refusals = new ArrayList<>();
    for (int position = 0; position < sample.trials().size(); position++) {
      BoundJoin join = job.bound().joins().get(position);
      Sample.Trial trial = sample.trials().get(position);
      Tally tally = trial.tally();
      LoadStats load = trial.load().stats();
      out.accept(
          String.format(
              Locale.ROOT,
              "join    %s: %,d of %,d sampled keys found%s; %,d rows matched, %,d missed, %,d no key",
              join.spec().name(),
              load.rows(),
              load.keys(),
              load.keys() == 0 ? "" : " (" + Summary.share(load.rows(), load.keys()) + ")",
              tally.matched(),
              tally.missed(),
              tally.noKey()));
      Guards guards = new Guards(join, workspace.loader().table(trial.load().lookup().dimension()));
      for (DimensionColumn unseen : guards.unseenCells(tally)) {
        out.accept("        never seen: " + Guards.describe(List.of(unseen)));
      }
      // The sample is not random, so its rate is no verdict on a unit.
      guards.refuseRate(tally).ifPresent(why -> out.accept("warning " + why));
      guards.refuseBadCells(tally).or(() -> guards.refuseDay(tally)).ifPresent(refusals::add);
    }
    if (!refusals.isEmpty()) {
      throw DimjoinException.dataRefused("In the sample, " + String.join("\n", refusals));
    }
  }
}
