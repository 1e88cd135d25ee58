package io.dimjoin.internal.sql;

import io.dimjoin.CellAddress;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.Encoding;
import io.dimjoin.internal.hbase.HiveMapping;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;

/** Reads the option {@code columns}: {@code NAME = CELL [TYPE] [ENCODING]}, with commas between. */
final class ColumnsOption {
  private static final Pattern COLUMN =
      Pattern.compile(
          "([^=\\s]+)\\s*=\\s*(\\S+)(?:\\s+(.+?))??(?:\\s+(text|binary|phoenix))?",
          Pattern.CASE_INSENSITIVE | Pattern.DOTALL);

  private ColumnsOption() {}

  static DimensionColumn[] parse(String text) {
    Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    List<DimensionColumn> columns = new ArrayList<>();
    for (String entry : entries(text)) {
      DimensionColumn column = column(entry);
      if (!names.add(column.name())) {
        throw DimjoinException.invalid(
            "The option columns has two columns named '%s'. Rename one.".formatted(column.name()));
      }
      columns.add(column);
    }
    if (columns.stream()
        .noneMatch(
            c -> c.cell() instanceof CellAddress.Cell || c.cell() instanceof CellAddress.Family)) {
      throw DimjoinException.invalid(
          "The option columns names no cell. Write one such as 'city = v:city'.");
    }
    return columns.toArray(DimensionColumn[]::new);
  }

  /** Types have commas of their own, within brackets. */
  private static List<String> entries(String text) {
    List<String> entries = new ArrayList<>();
    int depth = 0;
    int start = 0;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      depth += c == '<' || c == '(' ? 1 : c == '>' || c == ')' ? -1 : 0;
      if (c == ',' && depth <= 0) {
        entries.add(text.substring(start, i).strip());
        start = i + 1;
      }
    }
    entries.add(text.substring(start).strip());
    entries.removeIf(String::isEmpty);
    return entries;
  }

  private static DimensionColumn column(String entry) {
    Matcher parts = COLUMN.matcher(entry);
    if (!parts.matches()) {
      throw DimjoinException.invalid(
          "'%s' in the option columns is not NAME = CELL [TYPE] [ENCODING], such as 'score = v:score bigint binary'."
              .formatted(entry));
    }
    DimensionColumn column = DimensionColumn.of(parts.group(1), parts.group(2));
    String type = parts.group(3);
    String encoding = parts.group(4);
    if (type != null) {
      column = column.withType(type(column.name(), type));
    }
    if (encoding != null) {
      column = column.withEncoding(Encoding.valueOf(encoding.toUpperCase(Locale.ROOT)));
    }
    // Qualifiers have no encoding to declare here, and nobody stores them as Base64.
    if (column.keyEncoding() == Encoding.UNDECLARED) {
      column = column.withKeyEncoding(Encoding.BINARY);
    }
    // A lone "binary" is the type, and its bytes as they are.
    return type == null && column.encoding() == Encoding.BINARY
        ? column.withType(DataTypes.BinaryType)
        : column;
  }

  private static DataType type(String column, String text) {
    try {
      StructField[] fields = HiveMapping.schema("c " + text).fields();
      return fields[0].dataType();
    } catch (DimjoinException e) {
      throw DimjoinException.invalid(
          "Column '%s' in the option columns: '%s' is not a type, or a type and an encoding. Put a comma between columns."
              .formatted(column, text));
    }
  }
}
