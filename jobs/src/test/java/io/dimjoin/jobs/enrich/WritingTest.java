package io.dimjoin.jobs.enrich;

import static io.dimjoin.jobs.enrich.Scene.unit;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.api.Test;

/** What goes wrong with Spark's own overwriting. {@link SideBySideIT} has the killed job. */
class WritingTest {
  private final Scene scene = new Scene(10);

  WritingTest() throws IOException {}

  @Test
  void aRerunNeitherWipesOtherPartitionsNorDoublesItsOwn() throws IOException {
    for (String unit : List.of(unit(6069, 2), unit(6069, 3), unit(7001, 3))) {
      scene.add(unit, 0, 0, 3);
    }
    scene.job("spark.\"spark.sql.sources.partitionOverwriteMode\" = static");
    scene.backfill(2, 3).exits(0);
    var others = List.of(scene.digests(unit(6069, 2)), scene.digests(unit(7001, 3)));

    scene.run(3, "--partition=app_id=6069").exits(0);
    scene.run(3, "--partition=app_id=6069").exits(0);

    assertThat(List.of(scene.digests(unit(6069, 2)), scene.digests(unit(7001, 3))))
        .isEqualTo(others);
    scene.assertAllPublished();
  }

  @Test
  void aWithdrawnHourLeavesButAWithdrawnDayDeletesNothing() throws IOException {
    scene.add(unit(1, 1), 0, 0, 3);
    scene.add(unit(1, 1), 1, 0, 3);
    scene.run(1).exits(0);

    scene.removeFacts(unit(1, 1) + "/hour=01");
    scene.run(1).exits(0);

    scene.assertAllPublished();
    assertThat(scene.fs.exists(new Path(scene.output, unit(1, 1) + "/hour=01"))).isFalse();
    Map<Path, String> before = scene.digests(".");

    scene.removeFacts(unit(1, 1));
    scene.run(1).exits(3);

    assertThat(scene.digests(".")).isEqualTo(before);
  }

  @Test
  void leadingZerosStay() throws IOException {
    scene.add("app_id=0069/day=20180303", 1, 0, 1);
    scene.add("app_id=69/day=20180303", 1, 1, 2);

    scene.run(3, "--partition=app_id=0069", "--partition=hour=01").exits(0);

    assertThat(scene.published())
        .isEqualTo(Map.of("app_id=0069/day=20180303", List.of("hour=01 u00000 old0")));
    scene.run(3).exits(0);
    scene.assertAllPublished();
  }
}
