package io.dimjoin.jobs.cli;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.DayParser;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.Locale;
import java.util.function.Function;

/** A day from the command line. What "yesterday" is depends on a zone that is known only later. */
record Day(Function<ZoneId, LocalDate> date) {
  static final String FORMS = "20180303, 2018-03-03 or yesterday";

  static Day parse(String option, String typed) {
    String text = typed.strip().toLowerCase(Locale.ROOT);
    if (text.equals("yesterday") || text.equals("today")) {
      Instant now = Instant.now();
      return new Day(
          zone -> LocalDate.ofInstant(now, zone).minusDays(text.equals("today") ? 0 : 1));
    }
    try {
      LocalDate date = DayParser.parse(typed, FORMS);
      return new Day(zone -> date);
    } catch (DimjoinException e) {
      throw DimjoinException.invalid(option + " " + e.getMessage());
    }
  }

  LocalDate in(ZoneId zone) {
    return date.apply(zone);
  }
}
