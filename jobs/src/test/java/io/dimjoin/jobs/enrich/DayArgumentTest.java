package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.jobs.enrich.RunRequest.DayArgument;
import java.time.LocalDate;
import java.time.ZoneOffset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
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
    assertThat(DayArgument.parse("--day", typed).in(ZoneOffset.UTC))
        .isEqualTo(LocalDate.of(2018, 3, 4));
  }

  @ParameterizedTest
  @ValueSource(strings = {"03/04/2018", "04032018", "180304", "2018034", "2018030401", ""})
  void guessesNothing(String typed) {
    assertThatThrownBy(() -> DayArgument.parse("--day", typed))
        .hasMessageContainingAll("--day '" + typed + "'", DayArgument.FORMS);
  }

  @Test
  void yesterdayDependsOnTheZone() {
    DayArgument yesterday = DayArgument.parse("--day", "Yesterday");

    assertThat(yesterday.in(ZoneOffset.MIN)).isBefore(yesterday.in(ZoneOffset.MAX));
    assertThat(yesterday.in(ZoneOffset.UTC)).isBefore(LocalDate.now(ZoneOffset.UTC));
  }
}
