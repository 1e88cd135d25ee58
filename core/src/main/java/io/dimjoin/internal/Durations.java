package io.dimjoin.internal;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a length of time in the same way for job files and SQL options. */
public final class Durations {
  private static final Pattern TIME = Pattern.compile("(\\d{1,18}(?:\\.\\d{1,9})?)\\s*([a-z]+)");

  /** HOCON's names for the units, and Spark's. */
  private static final Map<String, TimeUnit> UNITS =
      Map.of(
          "ns|nanos?|nanoseconds?", TimeUnit.NANOSECONDS,
          "us|micros?|microseconds?", TimeUnit.MICROSECONDS,
          "ms|millis?|milliseconds?", TimeUnit.MILLISECONDS,
          "s|seconds?", TimeUnit.SECONDS,
          "m|min|minutes?", TimeUnit.MINUTES,
          "h|hours?", TimeUnit.HOURS,
          "d|days?", TimeUnit.DAYS);

  public static final String TIMEOUT = "a time from 1ms to 24h with its unit, such as 30s";
  public static final String TTL = "a time with its unit, such as 90d";

  private Durations() {}

  /** Empty unless the text is {@value #TIMEOUT}. */
  public static Optional<Duration> timeout(String text) {
    return parse(text).filter(time -> time.compareTo(Duration.ofDays(1)) <= 0);
  }

  /**
   * A time of 1 ms or more. A bare number is none: it is milliseconds in HOCON, and seconds in
   * HBase.
   */
  public static Optional<Duration> parse(String text) {
    Matcher parts = TIME.matcher(text.strip());
    if (!parts.matches()) {
      return Optional.empty();
    }
    return UNITS.entrySet().stream()
        .filter(unit -> parts.group(2).matches(unit.getKey()))
        .map(unit -> Double.parseDouble(parts.group(1)) * unit.getValue().toNanos(1) / 1e6)
        .filter(millis -> millis >= 1)
        .map(millis -> Duration.ofMillis(Math.round(millis)))
        .findFirst();
  }
}
