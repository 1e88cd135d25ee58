package io.dimjoin.jobs.warehouse;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.catalog.ExternalCatalogUtils;

/** Hive's names for partition directories: {@code column=value}, both escaped. */
public final class PartitionName {
  /** The value that stands for null. */
  public static final String DEFAULT_VALUE = "__HIVE_DEFAULT_PARTITION__";

  private PartitionName() {}

  /** The unescaped value, where this is the name of one of the column's directories. */
  public static Optional<String> value(String column, String name) {
    int equals = name.indexOf('=');
    boolean named =
        equals > 0
            && equals < name.length() - 1
            && unescape(name.substring(0, equals)).equalsIgnoreCase(column);
    return named ? Optional.of(unescape(name.substring(equals + 1))) : Optional.empty();
  }

  /** The values of a relative path, where its levels are the first of these columns. */
  public static Optional<List<String>> values(List<String> columns, String directory) {
    String[] names = directory.split("/");
    List<String> values = new ArrayList<>();
    for (int level = 0; level < Math.min(names.length, columns.size()); level++) {
      value(columns.get(level), names[level]).ifPresent(values::add);
    }
    return values.size() == names.length ? Optional.of(List.copyOf(values)) : Optional.empty();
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

  public static String unescape(String text) {
    return text.contains("%") ? ExternalCatalogUtils.unescapePathName(text) : text;
  }
}
