package io.dimjoin.jobs.run;

import io.dimjoin.Dimension;
import io.dimjoin.jobs.enrich.Enricher;
import io.dimjoin.jobs.enrich.Enricher.Enriched;
import io.dimjoin.jobs.enrich.FactFile;
import io.dimjoin.jobs.enrich.Loads;
import io.dimjoin.jobs.enrich.TypedJob;
import io.dimjoin.jobs.report.JoinTotals;
import io.dimjoin.jobs.report.Ledger;
import io.dimjoin.load.LookupLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * Writes units aside in groups that share Spark jobs and HBase reads. A group is as large as its
 * found rows allow: that is measured, and a group that proves too large is done again in parts.
 */
final class Grouper implements AutoCloseable {
  private final Function<TypedJob, Enricher> enrichers;
  private final LookupLoader loader;
  private final Ledger ledger;
  private long mostRows = Long.MAX_VALUE;
  private @Nullable Loads held;

  Grouper(Function<TypedJob, Enricher> enrichers, LookupLoader loader, Ledger ledger) {
    this.enrichers = enrichers;
    this.loader = loader;
    this.ledger = ledger;
  }

  /** Writes one group from the head of the units, and returns those that were in it. */
  List<JoinedUnit> writeSome(
      TypedJob job, List<PlannedUnit> units, Map<String, Dimension> dimensions, Path scratch) {
    while (true) {
      List<PlannedUnit> group = head(units);
      List<FactFile> files = PlannedUnit.filesOf(group);
      if (files.isEmpty()) {
        return written(job, group, Map.of());
      }
      Loads loads = new Loads(job, dimensions, loader, ledger.steps());
      try {
        if (loads.load(files, held, group.size() == 1 ? scratch : null)) {
          close();
          held = loads;
          loads.byJoin().forEach((join, rows) -> totals(job, join).addLoad(rows));
          return written(
              job,
              group,
              ledger
                  .steps()
                  .time("join and write", () -> enrichers.apply(job).write(files, loads, scratch)));
        }
        shrink(job, group, loads);
      } finally {
        if (held != loads) {
          loads.close();
        }
      }
    }
  }

  private List<PlannedUnit> head(List<PlannedUnit> units) {
    int count = 1;
    long rows = units.get(0).rows();
    while (count < units.size() && rows + units.get(count).rows() <= mostRows) {
      rows += units.get(count++).rows();
    }
    return units.subList(0, count);
  }

  private void shrink(TypedJob job, List<PlannedUnit> group, Loads loads) {
    loads.byJoin().forEach((join, rows) -> totals(job, join).addAbandoned(rows.stats()));
    long bytes =
        loads.byJoin().values().stream()
            .mapToLong(rows -> rows.stats().bytesForAllKeys())
            .max()
            .orElseThrow();
    // Keys repeat, so half of the rows name more than half of them: aim low.
    double share = Math.min(0.5, 0.7 * loader.maxBroadcastBytes() / bytes);
    mostRows = (long) (share * group.stream().mapToLong(PlannedUnit::rows).sum());
  }

  private JoinTotals totals(TypedJob job, int join) {
    return ledger.join(job.bound().joins().get(join).spec().name());
  }

  private static List<JoinedUnit> written(
      TypedJob job, List<PlannedUnit> group, Map<Path, Enriched> enriched) {
    List<JoinedUnit> written = new ArrayList<>();
    for (PlannedUnit unit : group) {
      Stream<Path> files = PlannedUnit.filesOf(List.of(unit)).stream().map(FactFile::path);
      written.add(JoinedUnit.written(unit, job, files.map(enriched::get).toList()));
    }
    return written;
  }

  /** Lets go of the rows held for the next group. */
  @Override
  public void close() {
    if (held != null) {
      held.close();
      held = null;
    }
  }
}
