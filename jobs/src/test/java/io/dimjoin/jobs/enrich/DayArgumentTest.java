package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.jobs.analysis.Analyzer;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.enrich.RunRequest.DayArgument;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DayArgumentTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "20180304",
        "2018-03-04",
        "2018/3/4",
        "2018.03.04",
        "2018年3月4日",
        "２０１８０３０４",
        "20180304\r"
      })
  void readsADayWhoseYearComesFirst(String typed) {
    assertThat(DayArgument.parse("--day", typed).resolve(LocalDate::now))
        .isEqualTo(LocalDate.of(2018, 3, 4));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "03/04/2018",
        "04032018",
        "180304",
        "2018034",
        "2018030401",
        "",
        "yesterday-",
        "yesterday+1",
        "yesterday--1",
        "today-1.5",
        "today-99999999999",
        "20180304-1"
      })
  void guessesNothing(String typed) {
    assertThatThrownBy(() -> DayArgument.parse("--day", typed))
        .hasMessageContainingAll("--day '" + typed + "'", DayArgument.FORMS);
  }

  @ParameterizedTest
  @CsvSource({
    "Today, 2018-03-02",
    "today-2, 2018-02-28",
    "Yesterday, 2018-03-01",
    "yesterday-0, 2018-03-01",
    "yesterday - 3, 2018-02-26"
  })
  void countsBackFromToday(String typed, LocalDate day) {
    assertThat(DayArgument.parse("--day", typed).resolve(() -> LocalDate.of(2018, 3, 2)))
        .isEqualTo(day);
  }

  @Test
  void yesterdayDependsOnTheZone() {
    LocalDate west = yesterday(Shared.spark(), "time-zone=-18:00");

    assertThat(west).isBefore(yesterday(Shared.spark(), "time-zone=+18:00"));
    assertThat(yesterday(Shared.spark(), "time-zone=UTC")).isBefore(LocalDate.now(ZoneOffset.UTC));
  }

  @Test
  void yesterdayIsTheCallersUnlessTheJobHasAZone() {
    SparkSession inUtc = Shared.spark().newSession();
    inUtc.conf().set("spark.dimjoin.called-at", "2018-03-04T02:00:00+08:00");

    assertThat(yesterday(inUtc)).isEqualTo("2018-03-03");
    assertThat(yesterday(inUtc, "time-zone=UTC")).isEqualTo("2018-03-02");
    inUtc.conf().set("spark.dimjoin.called-at", "2018-03-04");
    assertThatThrownBy(() -> yesterday(inUtc)).hasMessageContaining("Write a time such as");
  }

  @Test
  void aDriverInTheClusterDoesNotUseItsOwnZone() {
    SparkSession spark = Shared.spark().newSession();
    spark.conf().unset("spark.sql.session.timeZone");
    SparkConf submitted = spark.sparkContext().conf();
    String zone = submitted.get("spark.sql.session.timeZone");
    submitted.set("spark.submit.deployMode", "cluster").remove("spark.sql.session.timeZone");
    try {
      assertThatThrownBy(() -> yesterday(spark)).hasMessageContaining("Set time-zone");
      assertThat(yesterday(spark, "time-zone=UTC")).isBefore(LocalDate.now(ZoneOffset.UTC));
    } finally {
      submitted.set("spark.sql.session.timeZone", zone).remove("spark.submit.deployMode");
    }
  }

  @Test
  void aBackfillLooksBack() throws IOException {
    Scene scene = new Scene(1);
    IntStream.rangeClosed(1, 5).forEach(day -> scene.add(Scene.unit(1, day), 0, 0, 1));

    scene
        .box
        .dimjoin(
            "backfill",
            "--from=yesterday-2",
            "--to=yesterday",
            "--set=spark.dimjoin.called-at=2018-03-05T02:00:00Z")
        .exits(0);

    assertThat(scene.published())
        .containsOnlyKeys(Scene.unit(1, 2), Scene.unit(1, 3), Scene.unit(1, 4));
  }

  private static LocalDate yesterday(SparkSession spark, String... settings) {
    Job job =
        Analyzer.read(Shared.PROJECT.resolve("conf/app_hour.conf").toString(), List.of(settings));
    try (JobSession session = new JobSession(job, spark)) {
      return session.day(DayArgument.parse("--day", "yesterday"));
    }
  }
}
