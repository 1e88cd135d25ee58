package io.dimjoin.jobs.run;

import static io.dimjoin.jobs.run.Scene.unit;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.jobs.run.Scene.Store;
import io.dimjoin.load.DimensionMap;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Shared;
import java.io.IOException;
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
  void groupsShrinkAndThenTheJoinShufflesForTheSameRows(Store store) throws IOException {
    Scene scene = new Scene(store, 350);
    for (int unit = 0; unit < 4; unit++) {
      scene.add(unit(unit % 2, 1 + unit / 2), 0, 100 * unit, 100 * unit + 100);
    }
    JobRun whole = scene.backfill(1, 2).exits(0);
    long bytes = whole.join(0).get("bytesBroadcast").asLong();

    for (long limit : List.of(bytes / 2, bytes / 20)) {
      scene.setCities(limit == bytes / 2 ? "few" : "one", 350);

      JobRun run = scene.backfill(1, 2, "--set=broadcast.max-size=" + limit).exits(0);

      scene.assertAllPublished();
      boolean shuffles = limit < bytes / 4;
      assertThat(run.join(0).get("shuffled").asBoolean()).isEqualTo(shuffles);
      assertThat(run.out().contains("the join shuffled")).isEqualTo(shuffles);
      assertThat(run.join(0).get("bytesBroadcast").asLong()).isEqualTo(shuffles ? 0 : bytes);
      for (String count : List.of("matched", "missed", "keys")) {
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
              // The day before's rows; this day's keys, and its rows as they come in.
              assertThat(broadcastMaps()).isBetween(1, mapsBefore + 1);
              assertThat(cachedRdds()).isLessThanOrEqualTo(cachedBefore + 2);
              assertThat(scene.fs.globStatus(scene.output.suffix("/_dimjoin/runs/*/_scratch/*")))
                  .isEmpty();
            });

    scene.backfill(1, days).exits(0);

    onTheLastDay.assertTripped();
    scene.assertAllPublished();
    assertThat(cachedRdds()).isLessThanOrEqualTo(cachedBefore);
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
