package io.dimjoin.internal.table;

import static io.dimjoin.internal.SqlNames.column;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.udf;
import static org.apache.spark.sql.functions.when;

import io.dimjoin.DimjoinException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Spark's CSV reader, set up for files as spreadsheets save them. Every column is text. */
final class CsvFiles {
  /** The one option that Spark's reader lacks: how many rows, not counting empty lines, to skip. */
  private static final String TITLE_ROWS = "title-rows";

  static final String ADVICE =
      "If the file has another separator, set options.sep, as in \";\". If it has a title above its header, set options.title-rows to the number of such rows, without the empty lines.";

  private static final Map<String, String> DEFAULTS =
      Map.of(
          "header", "true",
          "multiline", "true",
          "escape", "\"",
          "unescapedquotehandling", "RAISE_ERROR",
          "mode", "FAILFAST",
          // Files whose headers differ are refused, and not read by position.
          "enforceschema", "false",
          // A row with too few or too many values is found only if all of them are parsed.
          "columnpruning", "false");

  /** What a decoder gives for bytes that are not text in its encoding. */
  private static final String UNDECODED = "\uFFFD";

  private static final String MALFORMED = "_dimjoin malformed";
  private static final int MOST_COLUMNS = 1024;

  private CsvFiles() {}

  static Dataset<Row> read(SparkSession spark, String name, SparkTable table) {
    Map<String, String> options = new HashMap<>(DEFAULTS);
    options.putAll(table.options());
    String titleRows = options.getOrDefault(TITLE_ROWS, "0");
    if (!titleRows.matches("\\d{1,4}")) {
      throw DimjoinException.invalid(
          "options.title-rows of table '%s' must be a number of rows, not '%s'."
              .formatted(name, titleRows));
    }
    DataFrameReader reader = spark.read().format("csv").options(options);
    Dataset<Row> rows =
        Integer.parseInt(titleRows) == 0
            ? reader.load(table.text())
            : belowTitle(reader, name, table.text(), Integer.parseInt(titleRows));
    String header = String.join(",", rows.columns());
    if (header.contains("\0") || (header.contains(UNDECODED) && checksEncoding(table))) {
      throw wrongEncoding(name, header);
    }
    return rows;
  }

  /** Spark takes the number of columns from a file's first row, so this gives it a schema. */
  private static Dataset<Row> belowTitle(
      DataFrameReader reader, String name, String path, int titleRows) {
    reader
        .option("header", false)
        .option("mode", "PERMISSIVE")
        .option("columnNameOfCorruptRecord", MALFORMED);
    Dataset<Row> wide = reader.schema(texts(numbered(MOST_COLUMNS))).load(path);
    List<Row> top = wide.takeAsList(titleRows + 1);
    if (wide.inputFiles().length != 1 || top.size() <= titleRows) {
      throw DimjoinException.invalid(
          "options.title-rows needs one file that has a header below so many rows, and table '%s' is not one."
              .formatted(name));
    }
    Row header = top.get(titleRows);
    int width = MOST_COLUMNS;
    while (width > 0 && header.isNullAt(width - 1)) {
      width--;
    }
    List<String> names = new ArrayList<>(numbered(width));
    for (int i = 0; i < width; i++) {
      names.set(i, Objects.requireNonNullElse(header.getString(i), names.get(i)));
    }
    List<String> read = new ArrayList<>(numbered(width));
    read.add(MALFORMED);
    UDF1<String, Boolean> refuse =
        row -> {
          throw malformed(name, row);
        };
    Column row = column(MALFORMED);
    return reader
        .schema(texts(read))
        .load(path)
        .offset(titleRows + 1)
        .where(when(row.isNull(), true).otherwise(udf(refuse, DataTypes.BooleanType).apply(row)))
        .drop(MALFORMED)
        .toDF(names.toArray(String[]::new));
  }

  private static List<String> numbered(int count) {
    return IntStream.range(0, count).mapToObj(i -> "_c" + i).toList();
  }

  private static StructType texts(List<String> names) {
    return DataTypes.createStructType(
        names.stream()
            .map(name -> DataTypes.createStructField(name, DataTypes.StringType, true))
            .toList());
  }

  /** A user who names UTF-8 says that the file really holds the replacement character. */
  private static boolean checksEncoding(SparkTable table) {
    return table.isCsv() && !"UTF-8".equalsIgnoreCase(table.options().get("encoding"));
  }

  /**
   * A key that fails on a row in which one of the values was not decoded. Spark reads such bytes
   * without an error, which would give wrong text, and misses for the keys that have them.
   */
  static Column unlessUndecoded(SparkTable table, String name, Column key, List<Column> values) {
    if (!checksEncoding(table)) {
      return key;
    }
    UDF1<String, String> refuse =
        text -> {
          throw wrongEncoding(name, text);
        };
    Column text =
        functions.concat_ws(
            ",", values.stream().map(v -> v.cast(DataTypes.StringType)).toArray(Column[]::new));
    return when(text.contains(lit(UNDECODED)), udf(refuse, DataTypes.StringType).apply(text))
        .otherwise(key);
  }

  private static DimjoinException wrongEncoding(String name, String text) {
    return DimjoinException.dataRefused(
            "Table '%s' has bytes that are not text in its encoding, which is UTF-8 by default. Set options.encoding to the file's, such as windows-1252, GBK or UTF-16."
                .formatted(name))
        .withSample("  It reads as: " + StringUtils.abbreviate(text.replace("\0", ""), 200));
  }

  static DimjoinException malformed(String name, String row) {
    return DimjoinException.dataRefused(
            "Table '%s' has a row with a stray quote, or with more or fewer values than its header. Correct the row. If quotes are escaped with a backslash, set options.escape = \"\\\\\". %s"
                .formatted(name, ADVICE))
        .withSample("  " + StringUtils.abbreviate(row.strip(), 300));
  }
}
