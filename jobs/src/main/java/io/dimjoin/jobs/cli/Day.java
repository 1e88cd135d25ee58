package io.dimjoin.jobs.cli;

import io.dimjoin.DimjoinException;
import java.text.Normalizer;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** A day from the command line. What "yesterday" is depends on a zone that is known only later. */
record Day(Function<ZoneId, LocalDate> date) {
  static final String FORMS = "20180303, 2018-03-03 or yesterday";

  // Only with the year first: 03/04/2018 is two different days.
  private static final Pattern COMPACT = Pattern.compile("(\\d{4})(\\d\\d)(\\d\\d)");
  private static final Pattern SEPARATED =
      Pattern.compile("(\\d{4})[-/.年](\\d\\d?)[-/.月](\\d\\d?)日?");

  static Day parse(String option, String typed) {
    String text =
        Normalizer.normalize(typed, Normalizer.Form.NFKC).strip().toLowerCase(Locale.ROOT);
    if (text.equals("yesterday") || text.equals("today")) {
      return new Day(zone -> LocalDate.now(zone).minusDays(text.equals("today") ? 0 : 1));
    }
    Matcher parts = (StringUtils.isNumeric(text) ? COMPACT : SEPARATED).matcher(text);
    if (!parts.matches()) {
      throw DimjoinException.invalid(
          "%s '%s' is not a day. Write %s.".formatted(option, typed, FORMS));
    }
    try {
      LocalDate date =
          LocalDate.of(
              Integer.parseInt(parts.group(1)),
              Integer.parseInt(parts.group(2)),
              Integer.parseInt(parts.group(3)));
      return new Day(zone -> date);
    } catch (DateTimeException e) {
      throw DimjoinException.invalid(
          "%s '%s' is not in the calendar. Write year, month and day: %s."
              .formatted(option, typed, FORMS));
    }
  }

  LocalDate in(ZoneId zone) {
    return date.apply(zone);
  }
}
