package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;

class DroppedPartitionsTest {
  @Test
  void aUnitThatTheMetastoreHasLostIsStaleAndIsRedone() throws IOException {
    Scene scene = new Scene(20);
    scene.job("output { path = null, table = lost_partition }");
    scene.add(Scene.unit(1, 1), 0, 0, 10);
    scene.add(Scene.unit(1, 1), 1, 10, 20);
    scene.add(Scene.unit(1, 2), 0, 0, 20);
    scene.backfill(1, 2).exits(0);

    scene.box.spark.sql(
        "alter table lost_partition drop partition (app_id='1', day='20180301', hour='01')");

    assertThat(scene.status(1, 2).exits(0).out()).contains("days: 1 done, 1 stale");
    assertThat(scene.backfill(1, 2, "--only-changed").exits(0).states().values())
        .containsExactly("published", "skipped");
    assertThat(scene.box.spark.table("lost_partition").count()).isEqualTo(40);
  }
}
