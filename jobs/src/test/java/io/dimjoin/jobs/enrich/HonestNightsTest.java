package io.dimjoin.jobs.enrich;

import static io.dimjoin.jobs.enrich.Scene.uid;
import static io.dimjoin.jobs.enrich.Scene.unit;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Ordinary ups and downs pass with no setting: a check that refuses them would be turned off. */
class HonestNightsTest {
  private final Scene scene = new Scene(3_000);

  HonestNightsTest() throws IOException {}

  @Test
  void lowRatesOptionalKeysHolidaysAndBots() throws IOException {
    Random random = new Random(1);
    for (int day = 1; day <= 5; day++) {
      // 1,000 keys of which about 5% match.
      int found = day % 2 == 0 ? 42 : 57;
      scene.add(unit(1, day), 0, 3_000 - found, 4_000 - found);
      // A key that most rows lack.
      scene.add(
          unit(2, day),
          0,
          2_000,
          row -> random.nextInt(20) == 0 ? uid(random.nextInt(3_000)) : null);
      // A quiet holiday.
      scene.add(unit(3, day), 0, day == 3 ? 150 : 3_000, row -> uid(random.nextInt(3_100)));
      // A bot that triples the rows: with one key, and then with a new key in each row.
      scene.add(unit(4, day), 0, 1_000, row -> uid(random.nextInt(3_100)));
    }
    scene.add(unit(4, 2), 1, 2_000, row -> "bot");
    scene.add(unit(4, 4), 1, 2_000, row -> "bot" + row);
    // A new app that has no key at all, beside the others and on a day of its own.
    scene.add(unit(5, 5), 0, 500, row -> null);
    scene.add(unit(5, 6), 0, 500, row -> null);

    scene.backfill(1, 5).exits(0);
    scene.run(6).exits(0);

    scene.assertAllPublished();
  }

  @Test
  void rowsThatMoveBetweenHoursAndALateAppWithNoKeyColumn() throws IOException {
    scene.add(unit(1, 1), 0, 0, 200);
    scene.add(unit(1, 1), 1, 200, 400);
    scene.run(1).exits(0);

    scene.removeFacts(unit(1, 1));
    scene.add(unit(1, 1), 0, 0, 100);
    scene.add(unit(1, 1), 1, 100, 400);
    scene.run(1).exits(0);
    scene.run(1, "--partition=hour=00").exits(0);
    scene.run(1).exits(0);

    scene.box.addFacts(unit(2, 1) + "/hour=00", "select id from range(200)");
    scene.run(1, "--only-changed").exits(0);
    assertThat(scene.box.rows("count(*)", "count(city)")).containsExactly("600|400");
  }

  @Test
  void aWithdrawnHourADimensionThatChangesALittleAndANewColumn() throws IOException {
    for (int hour = 0; hour < 24; hour++) {
      scene.add(unit(1, 1), hour, 130 * hour, 130 * (hour + 1));
    }
    scene.run(1).exits(0);

    scene.removeFacts(unit(1, 1) + "/hour=07");
    assertThat(scene.run(1).exits(0).out()).contains("rows fell from 3,120 to 2,990", "hour=07");

    scene.setCities("new", 3_060);
    scene.removeUsers(IntStream.range(0, 60).map(user -> 50 * user));
    scene.run(1).exits(0);

    scene.run(1, "--set=joins.users.select=[city, \"length(city) as letters\"]").exits(0);
    scene.assertAllPublished();
  }
}
