package io.dimjoin.jobs.config;

import io.dimjoin.DimjoinException;
import java.text.Normalizer;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** Reads days and time zones. The year must come first, because 03/04/2018 can mean two days. */
public final class DayParser {
  private static final Pattern COMPACT = Pattern.compile("(\\d{4})(\\d\\d)(\\d\\d)");
  private static final Pattern SEPARATED =
      Pattern.compile("(\\d{4})[-/.年](\\d\\d?)[-/.月](\\d\\d?)日?");

  private DayParser() {}

  /**
   * @param forms what the error advises to write instead
   * @throws DimjoinException if the text is not a day
   */
  public static LocalDate parse(String typed, String forms) {
    String text = Normalizer.normalize(typed, Normalizer.Form.NFKC).strip();
    Matcher parts = (StringUtils.isNumeric(text) ? COMPACT : SEPARATED).matcher(text);
    if (!parts.matches()) {
      throw DimjoinException.invalid("'%s' is not a day. Write %s.".formatted(typed, forms));
    }
    try {
      return LocalDate.of(
          Integer.parseInt(parts.group(1)),
          Integer.parseInt(parts.group(2)),
          Integer.parseInt(parts.group(3)));
    } catch (DateTimeException e) {
      throw DimjoinException.invalid(
          "'%s' is not in the calendar. Write year, month and day: %s.".formatted(typed, forms));
    }
  }

  public static ZoneId zone(String text) {
    try {
      return ZoneId.of(text);
    } catch (DateTimeException e) {
      throw DimjoinException.invalid(
          Mistakes.quote(text)
              + " is not a time zone. Write one such as Asia/Shanghai, UTC or +08:00.");
    }
  }

  public static LocalDate parse(String typed) {
    return parse(typed, "20180303 or 2018-03-03");
  }
}
