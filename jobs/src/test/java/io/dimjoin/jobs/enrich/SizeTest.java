package io.dimjoin.jobs.enrich;

import static io.dimjoin.jobs.enrich.Scene.unit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.jobs.analysis.Analyzer;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.enrich.Scene.Store;
import io.dimjoin.jobs.facts.FactSource;
import io.dimjoin.jobs.facts.PartitionFilter;
import io.dimjoin.load.DimensionMap;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.storage.BroadcastBlockId;
import org.apache.spark.storage.memory.MemoryStore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Size is measured, and neither the rows found nor the range can fill the driver. */
class SizeTest {
  @ParameterizedTest
  @EnumSource
  void pastTheLimitTheRowsAreTheSameAndEachKeyIsReadOnce(Store store) throws IOException {
    Scene scene = new Scene(store, 390);
    for (int unit = 0; unit < 4; unit++) {
      scene.add(unit(unit % 2, 1 + unit / 2), 0, 100 * unit, 100 * unit + 100);
    }
    JobRun whole = scene.backfill(1, 2).exits(0);
    long bytes = whole.join(0).get("bytesBroadcast").asLong();

    for (long limit : List.of(bytes / 2, bytes / 20)) {
      scene.setCities(limit == bytes / 2 ? "few" : "one", 390);

      JobRun run = scene.backfill(1, 2, "--set=broadcast.max-size=" + limit).exits(0);

      scene.assertAllPublished();
      assertThat(run.join(0).get("shuffled").asBoolean()).isTrue();
      assertThat(run.out()).contains("the join shuffled");
      assertThat(run.join(0).get("bytesBroadcast").asLong()).isZero();
      for (String count : List.of("matched", "missed", "keys", "keysRead")) {
        assertThat(run.join(0).get(count)).as(count).isEqualTo(whole.join(0).get(count));
      }
    }
  }

  @Test
  void aLateDayHoldsNoMoreThanAnEarlyOne() throws Exception {
    int days = 8;
    Scene scene = new Scene(10 * days);
    for (int day = 1; day <= days; day++) {
      scene.add(unit(1, day), 0, 10 * day - 10, 10 * day);
    }
    scene.job(BackfillTest.DAY_BY_DAY);
    int mapsBefore = broadcastMaps();
    int cachedBefore = cachedRdds();
    Tripwire onTheLastDay =
        Tripwire.after(
            10 * days - 5,
            Shared.hbase(),
            scene.table,
            () -> {
              // The day before's rows; this day's numbered facts, its keys, and its rows as they
              // come in.
              assertThat(broadcastMaps()).isBetween(1, mapsBefore + 1);
              assertThat(cachedRdds()).isLessThanOrEqualTo(cachedBefore + 3);
              assertThat(scene.fs.globStatus(scene.output.suffix("/_dimjoin/runs/*/_scratch/*")))
                  .isEmpty();
            });

    scene.backfill(1, days).exits(0);

    onTheLastDay.assertTripped();
    scene.assertAllPublished();
    assertThat(cachedRdds()).isLessThanOrEqualTo(cachedBefore);
  }

  /** Once taken, a day is like one of a range too long to keep. */
  @Test
  void aDayThatWasNotKeptIsListedAgainAndMayNotLoseAUnit() throws IOException {
    Scene scene = new Scene(0);
    scene.add(unit(1, 1), 0, 0, 1);
    scene.add(unit(2, 1), 0, 0, 1);
    LocalDate day = LocalDate.of(2018, 3, 1);
    Job job = Analyzer.read(scene.box.jobFile.toString(), List.of());
    try (JobSession session = new JobSession(job, Shared.spark())) {
      FactSource source = session.source(PartitionFilter.ALL);
      RunPlan plan =
          new RunPlan(
              session,
              source,
              session.output(source, false),
              RunRequest.of(day, PartitionFilter.ALL),
              new ReportBuilder("job.conf", true),
              unit -> false);
      plan.listDays(units -> {});
      plan.take(day);

      scene.add(unit(1, 1), 1, 0, 5);
      assertThat(plan.take(day)).extracting(PlannedUnit::rows).containsExactly(6L, 1L);

      scene.removeFacts(unit(2, 1));
      assertThatThrownBy(() -> plan.take(day)).hasMessageContaining(unit(2, 1) + " has vanished");
    }
  }

  private static int cachedRdds() {
    return Shared.spark().sparkContext().getPersistentRDDs().size();
  }

  private static int broadcastMaps() {
    MemoryStore memory = SparkEnv.get().blockManager().memoryStore();
    List<Object> values = new ArrayList<>();
    SparkEnv.get()
        .blockManager()
        .getMatchingBlockIds(id -> id instanceof BroadcastBlockId part && part.field().isEmpty())
        .foreach(id -> memory.getValues(id).map(value -> values.add(value.next())));
    return (int) values.stream().filter(DimensionMap.class::isInstance).count();
  }
}
