package io.dimjoin.jobs.facts;

import com.typesafe.config.ConfigUtil;
import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.FactSpec;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalQueries;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.types.StructType;

/**
 * The partition columns that hold the day, and the format of their values joined by "/". The format
 * may also hold a time, as {@code yyyyMMddHH} does.
 */
final class DayColumns {
  /** A value in one of these formats can mean only one day. */
  private static final List<String> YEAR_FIRST =
      List.of(
          "yyyyMMdd",
          "yyyy-MM-dd",
          "yyyy/MM/dd",
          "yyyy_MM_dd",
          "yyyy.MM.dd",
          "yyyyMMddHH",
          "yyyyMMdd-HH",
          "yyyyMMdd_HH",
          "yyyy-MM-dd-HH",
          "yyyy-MM-dd--HH",
          "yyyy-MM-dd HH",
          "yyyy-MM-dd'T'HH",
          "yyyyMMddHHmm",
          "yyyy-MM-dd HH:mm:ss");

  /** These are suggested, and never chosen for the user. */
  private static final List<String> AMBIGUOUS =
      List.of("dd-MM-yyyy", "MM-dd-yyyy", "dd.MM.yyyy", "dd/MM/yyyy", "MM/dd/yyyy", "yyMMdd");

  private static final List<String> SPREAD = List.of("yyyy/MM/dd", "yyyyMM/dd", "yyyy-MM/dd");

  /** The formats in which a day is recognized if it does not have the job's format. */
  private static final List<DateTimeFormatter> OTHER_FORMATS =
      Stream.of(YEAR_FIRST, SPREAD, List.of("yyyy-M-d"))
          .flatMap(List::stream)
          .map(DayColumns::formatter)
          .toList();

  private static final Pattern LEADING_ZEROS = Pattern.compile("(?<!\\d)0+(?=\\d)");
  private static final LocalDateTime SAMPLE_TIME = LocalDateTime.of(2018, 12, 31, 13, 0);

  /** Settings that fit the facts' values. */
  private record Candidate(DayColumns day, String pattern, boolean certain) {
    String settings() {
      List<String> names =
          day.names().stream().map(n -> n.matches("\\w+") ? n : ConfigUtil.quoteString(n)).toList();
      return "fact { day-column = %s, day-format = %s }"
          .formatted(names.size() == 1 ? names.get(0) : names, ConfigUtil.quoteString(pattern));
    }
  }

  private final StructType schema;
  private final List<Integer> levels;
  private final DateTimeFormatter format;
  private final DateTimeFormatter parser;
  private final boolean holdsTime;

  private DayColumns(StructType schema, List<Integer> levels, DateTimeFormatter format) {
    this.schema = schema;
    this.levels = levels;
    this.format = format;
    // Spark and pyarrow write month=3 where Hive and Kafka Connect write month=03.
    this.parser =
        levels.size() == 1
            ? format
            : new DateTimeFormatterBuilder().parseLenient().append(format).toFormatter(Locale.ROOT);
    this.holdsTime = FactSpec.holdsTime(format);
  }

  /**
   * The job's settings if they fit the facts. Otherwise the only settings that do, if the job left
   * them at their defaults.
   *
   * @param samples the values of some partitions; may be empty unless {@link #needsSamples}
   */
  static DayColumns of(FactSpec spec, StructType schema, List<List<String>> samples) {
    Optional<DayColumns> given = given(spec, schema);
    if (given.isPresent() && (samples.isEmpty() || given.get().fitsAny(samples))) {
      return given.get();
    }
    List<Candidate> candidates = candidates(schema, samples);
    if (candidates.size() == 1 && candidates.get(0).certain()) {
      DayColumns found = candidates.get(0).day();
      boolean columnsAgree =
          given.map(day -> found.levels.containsAll(day.levels)).orElse(spec.hasDefaultDayColumn())
              && (spec.hasDefaultDayColumn() || found.levels.size() == spec.dayColumns().size());
      if (columnsAgree
          && (spec.dayFormat().equals(FactSpec.DEFAULT_DAY_FORMAT)
              || isSame(spec.dayFormat(), found.format))) {
        return found;
      }
    }
    return given.orElseThrow(
        () ->
            DimjoinException.invalid(
                "fact.day-column names '%s', but the facts are partitioned by %s. %s"
                    .formatted(
                        String.join("', '", spec.dayColumns()),
                        String.join(", ", schema.fieldNames()),
                        advice(schema, samples))));
  }

  /** Whether the names of the columns show that the job's settings may not fit. */
  static boolean needsSamples(FactSpec spec, StructType schema) {
    return given(spec, schema).isEmpty()
        || (spec.hasDefaultDayColumn() && level(schema, "month") >= 0);
  }

  /** What to do about settings that fit none of these partitions. */
  static String advice(StructType schema, List<List<String>> samples) {
    List<Candidate> candidates = candidates(schema, samples);
    if (candidates.isEmpty()) {
      return "Set fact.day-column and fact.day-format to match.";
    }
    return candidates.stream()
        .map(candidate -> "\n  " + candidate.settings())
        .collect(
            Collectors.joining(
                "",
                candidates.size() == 1
                    ? "Add this line to the end of the job file:"
                    : "Add the right one of these lines to the end of the job file:",
                ""));
  }

  /** Negative if there is no such column. */
  static int level(StructType schema, String column) {
    return IntStream.range(0, schema.size())
        .filter(level -> schema.fields()[level].name().equalsIgnoreCase(column))
        .findFirst()
        .orElse(-1);
  }

  private static Optional<DayColumns> given(FactSpec spec, StructType schema) {
    List<Integer> levels = spec.dayColumns().stream().map(name -> level(schema, name)).toList();
    return levels.contains(-1)
        ? Optional.empty()
        : Optional.of(
            new DayColumns(
                schema, levels, spec.dayFormatFor(schema.fields()[levels.get(0)].dataType())));
  }

  private static List<Candidate> candidates(StructType schema, List<List<String>> samples) {
    List<Candidate> all = new ArrayList<>();
    for (int level = 0; level < schema.size(); level++) {
      for (String pattern : Stream.concat(YEAR_FIRST.stream(), AMBIGUOUS.stream()).toList()) {
        DayColumns day = new DayColumns(schema, List.of(level), formatter(pattern));
        all.add(new Candidate(day, pattern, YEAR_FIRST.contains(pattern)));
      }
      for (String pattern : SPREAD) {
        int end = level + pattern.split("/").length;
        if (end <= schema.size()) {
          List<Integer> levels = IntStream.range(level, end).boxed().toList();
          DayColumns day = new DayColumns(schema, levels, formatter(pattern));
          // Only the names show whether this is year/month/day or year/day/hour.
          boolean named = String.join("/", day.names()).matches("(?i)(.*[/_])?m\\w*/(\\w*_)?d\\w*");
          all.add(new Candidate(day, pattern, named));
        }
      }
    }
    all.removeIf(candidate -> !candidate.day().fitsAny(samples));
    // An id of six digits often fits yyMMdd, so that format is ignored if another level has clear
    // dates.
    if (all.stream().anyMatch(Candidate::certain)) {
      all.removeIf(candidate -> candidate.pattern().equals("yyMMdd"));
    }
    return all;
  }

  private static DateTimeFormatter formatter(String pattern) {
    return DateTimeFormatter.ofPattern(pattern, Locale.ROOT);
  }

  private static boolean isSame(DateTimeFormatter a, DateTimeFormatter b) {
    return a.format(SAMPLE_TIME).equals(b.format(SAMPLE_TIME));
  }

  private boolean fitsAny(List<List<String>> samples) {
    return samples.stream()
        .filter(values -> values.size() > lastLevel())
        .flatMap(values -> time(values).stream())
        .anyMatch(time -> time.getYear() >= 1900 && time.getYear() < 2100);
  }

  List<String> names() {
    return levels.stream().map(level -> schema.fields()[level].name()).toList();
  }

  boolean includes(int level) {
    return levels.contains(level);
  }

  int firstLevel() {
    return Collections.min(levels);
  }

  int lastLevel() {
    return Collections.max(levels);
  }

  /** If so, a day has several values, such as one for each hour. */
  boolean holdsTime() {
    return holdsTime;
  }

  /** Whether {@link #values} gives the only values that mean that day. */
  boolean hasOneValueForADay() {
    return levels.size() == 1 && !holdsTime;
  }

  /** By column, in the order of the format. A time is midnight. */
  Map<String, String> values(LocalDate day) {
    return FactSpec.dayValues(names(), format, day);
  }

  /** A partition's values in the day's columns, in the order of {@link #names}. */
  List<String> valuesIn(List<String> partition) {
    return levels.stream().map(partition::get).toList();
  }

  /**
   * Empty if the values are no day. The time is midnight if the format has none.
   *
   * @param partition a partition's values, down to {@link #lastLevel} at least
   */
  Optional<LocalDateTime> time(List<String> partition) {
    String text = String.join("/", valuesIn(partition));
    try {
      TemporalAccessor parsed = parser.parse(text);
      // The parser reads 30 February as the last day of February.
      String again = format.format(parsed);
      if (!again.equals(text) && (levels.size() == 1 || !unpadded(again).equals(unpadded(text)))) {
        return Optional.empty();
      }
      LocalTime time = parsed.query(TemporalQueries.localTime());
      return Optional.of(LocalDate.from(parsed).atTime(time == null ? LocalTime.MIDNIGHT : time));
    } catch (DateTimeException notADay) {
      return Optional.empty();
    }
  }

  Optional<LocalDate> day(List<String> partition) {
    return time(partition).map(LocalDateTime::toLocalDate);
  }

  /** As {@link #day}, but values that do not fit the format may be in another known one. */
  Optional<LocalDate> dayInAnyFormat(List<String> partition) {
    return day(partition)
        .or(
            () ->
                OTHER_FORMATS.stream()
                    .flatMap(other -> new DayColumns(schema, levels, other).day(partition).stream())
                    .findFirst());
  }

  /** Whether two partitions of one day, down to {@link #lastLevel}, are for the same rows. */
  boolean overlap(List<String> a, List<String> b) {
    return IntStream.range(0, lastLevel())
            .allMatch(level -> includes(level) || a.get(level).equals(b.get(level)))
        && (time(a).equals(time(b)) || time(a).isEmpty() || time(b).isEmpty());
  }

  /** Such as {@code day=20180303}, for messages. */
  String describe(LocalDate day) {
    return holdsTime
        ? day.toString()
        : values(day).entrySet().stream().map(Object::toString).collect(Collectors.joining("/"));
  }

  private static String unpadded(String text) {
    return LEADING_ZEROS.matcher(text).replaceAll("");
  }
}
