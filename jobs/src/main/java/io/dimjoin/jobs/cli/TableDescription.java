package io.dimjoin.jobs.cli;

import static com.typesafe.config.ConfigUtil.quoteString;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.dimjoin.ByteString;
import io.dimjoin.CellAddress.Cell;
import io.dimjoin.Encoding;
import io.dimjoin.TextFormat;
import io.dimjoin.internal.hbase.TableSample;
import io.dimjoin.internal.hbase.TypeGuess;
import io.dimjoin.jobs.config.ValueParsers;
import io.dimjoin.jobs.enrich.ReportSummary;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.types.DataTypes;

/** What {@code describe} prints: a {@code dimensions} block, with what was seen as its comments. */
final class TableDescription {
  private static final int SHAPES_SHOWN = 3;
  private static final int LONGEST_EXAMPLE = 40;

  /** A cell that fewer rows have could be missing from all the rows that a unit finds. */
  private static final double LEAST_FILLED = 0.1;

  /** Phoenix gives every row a cell under one of these qualifiers. */
  private static final Set<ByteString> PHOENIX_MARKS =
      Set.of(ByteString.utf8("_0"), ByteString.copyOf(new byte[4]));

  /** The other charset that is suggested. Most bytes are not valid in it, unlike in Latin-1. */
  private static final Charset GBK = Charset.forName("GBK");

  private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{N}]+");

  /** A part of a row key is described by the first of these that fits it in all keys. */
  private static final List<Map.Entry<String, String>> KINDS_OF_WORD =
      List.of(
          Map.entry("\\d+", "digits"),
          Map.entry("\\p{Lu}+", "capitals"),
          Map.entry("\\p{L}+", "letters"),
          Map.entry("[0-9a-f]+", "hex digits"),
          Map.entry("[0-9A-F]+", "capital hex digits"),
          Map.entry(".+", "letters and digits"));

  private final String table;
  private final TableSample sample;
  private final TextFormat text;
  private final boolean isPhoenix;
  private final List<String> lines = new ArrayList<>();
  private final Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);

  /** The stored values, by family and then by qualifier. */
  private final SortedMap<ByteString, SortedMap<ByteString, List<ByteString>>> families =
      new TreeMap<>();

  TableDescription(String table, TableSample sample, TextFormat text) {
    this.table = table;
    this.sample = sample;
    this.text = text;
    for (Map<Cell, ByteString> row : sample.rows().values()) {
      row.forEach(
          (cell, value) ->
              families
                  .computeIfAbsent(cell.family(), unused -> new TreeMap<>())
                  .computeIfAbsent(cell.qualifier(), unused -> new ArrayList<>())
                  .add(value));
    }
    isPhoenix = rowsWith(cell -> PHOENIX_MARKS.contains(cell.qualifier())) == sample.rows().size();
  }

  List<String> lines() {
    String name = identifier(table.substring(table.indexOf(':') + 1), "t_");
    name += StringUtils.equalsAnyIgnoreCase(name, "fact", "select", "include") ? "_table" : "";
    lines.add(
        String.format(
            Locale.ROOT,
            sample.isWhole()
                ? "# From all %,d rows of the table."
                : "# From a sample of %,d rows. Other rows may have other cells and types.",
            sample.rows().size()));
    lines.add("dimensions {");
    lines.add("  " + name + " {");
    lines.add("    table = " + quoteString(table));
    if (!text.isUtf8()) {
      lines.add("    charset = " + quoteString(text.charsetName()));
    }
    describeKeys();
    lines.add("    columns {");
    families.forEach(this::describeFamily);
    lines.addAll(List.of("    }", "  }", "}"));
    lines.add("# joins = [{ dimension = %s, key = YOUR_KEY, select = [\"*\"] }]".formatted(name));
    return lines;
  }

  private void describeKeys() {
    Set<ByteString> keys = sample.rows().keySet();
    if (!TypeGuess.areText(keys, text.charset())) {
      lines.add(
          "    # Row keys: %s bytes that are not text, such as '%s'. The cookbook shows how to build them."
              .formatted(
                  range(keys.stream().mapToInt(ByteString::length).summaryStatistics()),
                  StringUtils.abbreviate(sample.rows().lastKey().toString(), 4 * LONGEST_EXAMPLE)));
      TypeGuess.of(keys, text, isPhoenix).stream()
          .filter(guess -> !guess.type().equals(DataTypes.BinaryType))
          .forEach(guess -> lines.add("    # They could be " + describe(guess)));
      return;
    }
    keys.stream()
        .map(key -> key.decode(text.charset()).orElseThrow())
        .collect(
            groupingBy(key -> WORD.matcher(key).replaceAll("w"), TreeMap::new, Collectors.toList()))
        .values()
        .stream()
        .sorted(Comparator.comparingInt(alike -> -alike.size()))
        .limit(SHAPES_SHOWN)
        .forEach(
            alike ->
                lines.add(
                    "    # Row keys: %s are %s, such as '%s'"
                        .formatted(share(alike.size()), shown(shape(alike)), shown(alike.get(0)))));
  }

  /** Such as {@code <4 hex digits>_<3 to 5 digits>}, for keys that have the same separators. */
  private static String shape(List<String> keys) {
    List<List<String>> words =
        keys.stream()
            .map(key -> WORD.matcher(key).results().map(MatchResult::group).toList())
            .toList();
    String[] separators = WORD.split(keys.get(0), -1);
    StringBuilder shape = new StringBuilder(separators[0]);
    for (int i = 1; i < separators.length; i++) {
      int part = i - 1;
      List<String> all = words.stream().map(key -> key.get(part)).toList();
      String kind =
          KINDS_OF_WORD.stream()
              .filter(k -> all.stream().allMatch(Pattern.compile(k.getKey()).asMatchPredicate()))
              .findFirst()
              .orElseThrow()
              .getValue();
      String lengths = range(all.stream().mapToInt(String::length).summaryStatistics());
      shape.append("<%s %s>".formatted(lengths, kind)).append(separators[i]);
    }
    return shape.toString();
  }

  private void describeFamily(ByteString family, SortedMap<ByteString, List<ByteString>> cells) {
    // So many qualifiers are data and not names. An empty one has no address of its own.
    if (cells.size() >= TableSample.MOST_CELLS || cells.firstKey().length() == 0) {
      describeMap(family, cells);
      return;
    }
    cells.forEach(
        (qualifier, values) -> {
          TypeGuess guess = describeValues("filled in " + share(values.size()), values);
          // A qualifier that ends in .* would be read as a prefix.
          String cell = family + ":" + qualifier.toText(UTF_8).replaceAll("\\.\\*$", ".\\\\x2A");
          String own = identifier(qualifier.toText(UTF_8), "c_");
          boolean isShared =
              families.values().stream().filter(other -> other.containsKey(qualifier)).count() > 1;
          declare(
              isShared ? identifier(family + "_" + own, "c_") : own,
              cell,
              guess.type().equals(DataTypes.StringType)
                  ? ""
                  : ", type = " + quoteIfNeeded(guess.type().simpleString()) + encoding(guess),
              values.size());
        });
  }

  private void describeMap(ByteString family, SortedMap<ByteString, List<ByteString>> cells) {
    long rows = rowsWith(cell -> cell.family().equals(family));
    List<ByteString> qualifiers = cells.keySet().stream().filter(q -> q.length() > 0).toList();
    boolean hasTextKeys = TypeGuess.areText(qualifiers, text.charset());
    TypeGuess value =
        describeValues(
            String.format(
                Locale.ROOT,
                "a map of the family, which has %,d qualifiers, such as '%s'; filled in %s",
                cells.size(),
                StringUtils.abbreviate(cells.lastKey().toText(text.charset()), LONGEST_EXAMPLE),
                share(rows)),
            cells.values().stream().flatMap(List::stream).toList());
    declare(
        identifier(family.toString(), "c_"),
        family + ":",
        ", type = \"map<%s,%s>\"%s%s"
            .formatted(
                hasTextKeys ? "string" : "binary",
                value.type().simpleString(),
                encoding(value),
                hasTextKeys ? "" : ", key-encoding = binary"),
        rows);
  }

  /** Adds the comments on a column, and returns the reading to declare. */
  private TypeGuess describeValues(String intro, List<ByteString> stored) {
    List<ByteString> values =
        stored.stream().filter(v -> v.length() > 0 && !v.equals(text.nullMarker())).toList();
    String nulls =
        values.size() == stored.size()
            ? ""
            : String.format(Locale.ROOT, " (%,d empty or \\N)", stored.size() - values.size());
    if (values.isEmpty()) {
      lines.add("      # " + intro + nulls + "; CHECK: no value shows its type");
      return new TypeGuess(DataTypes.StringType, Encoding.TEXT, List.of());
    }
    Collection<ByteString> distinct = values.stream().distinct().toList();
    List<TypeGuess> guesses = TypeGuess.of(distinct, text, isPhoenix);
    lines.add("      # " + intro + nulls + "; " + describe(guesses.get(0)));
    Stream<String> others = guesses.stream().skip(1).map(TableDescription::describe);
    if (!TypeGuess.areText(distinct, text.charset()) && TypeGuess.areText(distinct, GBK)) {
      String inGbk = examples(TypeGuess.of(distinct, text.withCharset(GBK), false).get(0));
      others =
          Stream.concat(others, Stream.of("text in another charset. With --charset GBK: " + inGbk));
    }
    others.forEach(other -> lines.add("      # CHECK: the same bytes could be " + other));
    return guesses.get(0);
  }

  private void declare(String wanted, String cell, String settings, long filled) {
    String name = wanted;
    for (int number = 2; !names.add(name); number++) {
      name = wanted + "_" + number;
    }
    String key = name.equals("include") ? quoteString(name) : name;
    String all =
        settings + (filled < LEAST_FILLED * sample.rows().size() ? ", optional = true" : "");
    // The reader of job files takes ${ in quotes for a misplaced substitution.
    String address = quoteString(cell.replace("${", "\\x24{"));
    lines.add(
        all.isEmpty()
            ? "      %s = %s".formatted(key, address)
            : "      %s { cell = %s%s }".formatted(key, address, all));
  }

  /** A name that needs no quotes in SQL. */
  private static String identifier(String stored, String prefix) {
    String name = stored.replace("\\x", "x").replaceAll("[^A-Za-z0-9_]+", "_");
    return name.matches("[A-Za-z].*") ? name : prefix + StringUtils.removeStart(name, "_");
  }

  private static String quoteIfNeeded(String word) {
    return StringUtils.isAlpha(word) ? word : quoteString(word);
  }

  private static String encoding(TypeGuess guess) {
    return guess.encoding() == Encoding.TEXT
        ? ""
        : ", encoding = " + ValueParsers.word(guess.encoding());
  }

  private static String describe(TypeGuess guess) {
    return "%s as %s: %s"
        .formatted(
            guess.type().simpleString(), ValueParsers.word(guess.encoding()), examples(guess));
  }

  private static String examples(TypeGuess guess) {
    return guess.examples().stream()
        .map(example -> StringUtils.abbreviateMiddle(example, "...", LONGEST_EXAMPLE))
        .collect(joining(", "));
  }

  private static String shown(String key) {
    return StringUtils.abbreviate(ByteString.utf8(key).toText(UTF_8), 4 * LONGEST_EXAMPLE);
  }

  private static String range(IntSummaryStatistics lengths) {
    return lengths.getMin()
        + (lengths.getMin() == lengths.getMax() ? "" : " to " + lengths.getMax());
  }

  private long rowsWith(Predicate<Cell> cell) {
    return sample.rows().values().stream()
        .filter(row -> row.keySet().stream().anyMatch(cell))
        .count();
  }

  private String share(long rows) {
    return ReportSummary.share(rows, sample.rows().size());
  }
}
