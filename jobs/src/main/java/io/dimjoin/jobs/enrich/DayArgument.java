package io.dimjoin.jobs.enrich;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.DayParser;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.Locale;
import java.util.function.Function;

/** A day as a user gave it. What "yesterday" is depends on a zone that is known only later. */
public record DayArgument(Function<ZoneId, LocalDate> date) {
  public static final String FORMS = "20180303, 2018-03-03 or yesterday";

  public static DayArgument parse(String option, String typed) {
    String text = typed.strip().toLowerCase(Locale.ROOT);
    if (text.equals("yesterday") || text.equals("today")) {
      Instant now = Instant.now();
      return new DayArgument(
          zone -> LocalDate.ofInstant(now, zone).minusDays(text.equals("today") ? 0 : 1));
    }
    try {
      LocalDate date = DayParser.parse(typed, FORMS);
      return new DayArgument(zone -> date);
    } catch (DimjoinException e) {
      throw DimjoinException.invalid(option + " " + e.getMessage());
    }
  }

  public LocalDate in(ZoneId zone) {
    return date.apply(zone);
  }
}
