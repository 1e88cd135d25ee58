package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One day under several directory names is neither published twice nor left out. */
class DayNamesTest {
  @ParameterizedTest
  @CsvSource({
    "year=2018/month=3/day=1, year=2018/month=03/day=01",
    "app_id=1/day=20180301, app_id=1/day=2018-03-01",
    "dt=20180301, dt=2018030105"
  })
  void refusesARenamedDayUntilItsOldUnitIsGone(String before, String after) throws IOException {
    Scene scene = new Scene(20);
    scene.add(before, 0, 0, 20);
    scene.run(1).exits(0);
    scene.removeFacts(before);
    scene.add(after, 0, 0, 20);

    assertThat(scene.run(1).exits(2).err()).contains(before, after);
    scene.run(1, "--partition=hour=00").exits(2);
    assertThat(scene.published()).containsOnlyKeys(before);

    FileUtils.deleteDirectory(scene.box.output.resolve(before).toFile());
    scene.run(1).exits(0);
    scene.assertAllPublished();
  }

  @Test
  void publishesBothNamesWhileTheFactsHaveBoth() throws IOException {
    Scene scene = new Scene(20);
    scene.add("year=2018/month=3/day=1", 0, 0, 10);
    scene.run(1).exits(0);
    scene.add("year=2018/month=03/day=01", 1, 10, 20);

    scene.run(1, "--partition=hour=01").exits(0);
    scene.run(1).exits(0);

    scene.assertAllPublished();
  }

  @ParameterizedTest
  @ValueSource(strings = {"2018-03-01", "2018-3-1", "2018030105"})
  void refusesOnlyTheDayThatHasADirectoryInAnotherFormat(String other) throws IOException {
    Scene scene = new Scene(20);
    scene.add(Scene.unit(1, 1), 0, 0, 20);
    scene.add(Scene.unit(1, 2), 0, 0, 20);
    scene.add("app_id=2/day=" + other, 0, 0, 20);

    assertThat(scene.run(1).exits(2).err()).contains("app_id=2/day=" + other);
    scene.run(2).exits(0);
  }
}
