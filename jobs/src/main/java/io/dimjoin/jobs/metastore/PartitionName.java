package io.dimjoin.jobs.metastore;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.catalog.ExternalCatalogUtils;

/** Hive's names for partition directories: {@code column=value}, both escaped. */
public final class PartitionName {
  /** The value that stands for null. */
  public static final String DEFAULT_VALUE = "__HIVE_DEFAULT_PARTITION__";

  /** The value that stands for an empty string, which only an Iceberg table tells from null. */
  public static final String EMPTY_VALUE = "__EMPTY_STRING__";

  /**
   * In the metadata of a hidden partition column, such as an Iceberg bucket: the column that it is
   * computed from.
   */
  public static final String COMPUTED_FROM = "dimjoin.column";

  private static final Pattern ESCAPES = Pattern.compile("(?:%\\p{XDigit}{2})+");

  private PartitionName() {}

  /** The column, if this is the name of a partition's directory. */
  public static Optional<String> column(String name) {
    int equals = name.indexOf('=');
    return equals > 0 && equals < name.length() - 1
        ? Optional.of(unescape(name.substring(0, equals)))
        : Optional.empty();
  }

  /** The unescaped value, if this is the name of one of the column's directories. */
  public static Optional<String> value(String column, String name) {
    return column(name)
        .filter(column::equalsIgnoreCase)
        .map(unused -> unescape(name.substring(name.indexOf('=') + 1)));
  }

  /** The values of a relative path, if its levels are the first of these columns. */
  public static Optional<List<String>> values(List<String> columns, String directory) {
    String[] names = directory.split("/");
    List<String> values = new ArrayList<>();
    for (int level = 0; level < Math.min(names.length, columns.size()); level++) {
      value(columns.get(level), names[level]).ifPresent(values::add);
    }
    return values.size() == names.length ? Optional.of(List.copyOf(values)) : Optional.empty();
  }

  /** The values of a relative path, with one character for each escaped byte. */
  static List<String> valuesAsHiveReadsThem(String directory) {
    return Arrays.stream(directory.split("/"))
        .map(name -> ExternalCatalogUtils.unescapePathName(name.substring(name.indexOf('=') + 1)))
        .toList();
  }

  /** The relative path for values of the first of these columns. */
  public static String directory(List<String> columns, List<String> values) {
    List<String> names = new ArrayList<>();
    for (int level = 0; level < values.size(); level++) {
      names.add(ExternalCatalogUtils.getPartitionPathString(columns.get(level), values.get(level)));
    }
    return String.join("/", names);
  }

  /**
   * Whether readers skip a name. By Spark's rule, a partition column's may start with {@code _}.
   */
  public static boolean isHidden(String name) {
    return name.startsWith(".")
        || name.endsWith("._COPYING_")
        || (name.startsWith("_") && !name.contains("="));
  }

  /**
   * Escaped bytes are UTF-8, as pyarrow and DuckDB write them. Hive and Spark escape only ASCII.
   */
  public static String unescape(String text) {
    return text.contains("%")
        ? ESCAPES.matcher(text).replaceAll(run -> Matcher.quoteReplacement(decode(run.group())))
        : text;
  }

  private static String decode(String escapes) {
    byte[] bytes = HexFormat.of().withPrefix("%").parseHex(escapes);
    try {
      return StandardCharsets.UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (CharacterCodingException notUtf8) {
      // One character for each byte, as Hive reads it. That keeps different values apart.
      return new String(bytes, StandardCharsets.ISO_8859_1);
    }
  }
}
