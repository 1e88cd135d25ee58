package io.dimjoin.jobs.run;

import io.dimjoin.Dimension;
import io.dimjoin.spark.Settings;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Cuts a plan into batches of whole days, each claimed, written and published before the next.
 * Small days share a batch, and so share Spark jobs; a kill loses one batch's work at most.
 */
final class Batches {
  private static final String SIZE = "spark.dimjoin.batch-size";
  private static final long BYTES_FOR_A_CORE = 1L << 30;
  private static final int MOST_FILES = 5_000;

  /** Days that see the same dimensions. */
  record Batch(List<PlannedUnit> units, Map<String, Dimension> dimensions) {}

  private final Workspace workspace;
  private final Plan plan;
  private final long mostBytes;
  private int next;

  Batches(Workspace workspace, Plan plan) {
    this.workspace = workspace;
    this.plan = plan;
    long usual = BYTES_FOR_A_CORE * workspace.spark().sparkContext().defaultParallelism();
    this.mostBytes = Settings.size(workspace.spark(), SIZE, usual);
  }

  boolean hasNext() {
    return next < plan.days().size();
  }

  Batch next() {
    List<LocalDate> days = plan.days();
    Map<String, Dimension> dimensions = workspace.dimensions(days.get(next));
    workspace.loader().releaseAllBut(dimensions.values());
    List<PlannedUnit> units = new ArrayList<>();
    long bytes = 0;
    int files = 0;
    do {
      for (PlannedUnit unit : plan.take(days.get(next++))) {
        units.add(unit);
        bytes += unit.bytes();
        files += unit.files().size();
      }
    } while (hasNext()
        && bytes < mostBytes
        && files < MOST_FILES
        && workspace.dimensions(days.get(next)).equals(dimensions));
    return new Batch(units, dimensions);
  }
}
