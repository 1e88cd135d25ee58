package io.dimjoin.jobs.enrich;

import static io.dimjoin.internal.SqlNames.column;

import io.dimjoin.ByteString;
import io.dimjoin.Dimension;
import io.dimjoin.internal.source.DimensionSource;
import io.dimjoin.internal.source.RowLayout;
import io.dimjoin.load.LoadedDimension;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;

/** {@code lookup}: a row's cells as they are stored, and as the dimension decodes them. */
final class RowViewer {
  private RowViewer() {}

  static void show(JobSession session, Dimension dimension, ByteString key, Consumer<String> out) {
    List<DimensionSource.StoredValue> stored = session.loader().source(dimension).storedRow(key);
    out.accept(
        "row '%s' of table '%s'%s"
            .formatted(key, dimension.table(), stored.isEmpty() ? ": not found" : ""));
    if (stored.isEmpty()) {
      return;
    }
    out.accept("  cells");
    for (DimensionSource.StoredValue value : stored) {
      String time = value.written() == null ? "" : "  (" + value.written() + ")";
      out.accept("    " + value.name() + " = " + value.bytes() + time);
    }
    List<String> decoded = decode(session, dimension, key);
    String lacks = dimension.asOf() == null ? "none of the declared cells" : "no value that old";
    out.accept(decoded.isEmpty() ? "  no match: it has " + lacks : "  columns");
    decoded.forEach(line -> out.accept("    " + line));
  }

  /** Uses the loader that jobs use, so it shows the values that a job would get. */
  private static List<String> decode(JobSession session, Dimension dimension, ByteString key) {
    StructField[] fields = RowLayout.schema(dimension.columns()).fields();
    List<String> names = new ArrayList<>();
    List<Column> texts = new ArrayList<>();
    for (StructField field : fields) {
      String name = "field" + names.size();
      Column value = column(name);
      texts.add(
          names.size() == RowLayout.BAD || field.dataType().equals(DataTypes.BinaryType)
              ? value
              : value.cast(DataTypes.StringType));
      names.add(name);
    }
    List<String> lines = new ArrayList<>();
    try (LoadedDimension loaded = session.loader().load(dimension, List.of(key))) {
      for (Row row : loaded.rows(names).select(texts.toArray(Column[]::new)).collectAsList()) {
        for (int i = RowLayout.FIRST_CELL; i < fields.length; i++) {
          Object value = row.get(i) instanceof byte[] bytes ? ByteString.copyOf(bytes) : row.get(i);
          lines.add(
              "%s %s = %s"
                  .formatted(
                      fields[i].name(),
                      fields[i].dataType().simpleString(),
                      value == null ? "NULL" : value));
        }
        if (!row.isNullAt(RowLayout.BAD)) {
          row.getList(RowLayout.BAD).forEach(bad -> lines.add("bad: " + bad));
        }
      }
    }
    return lines;
  }
}
