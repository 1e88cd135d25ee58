package io.dimjoin.jobs.cli;

import static io.dimjoin.spark.Names.column;

import io.dimjoin.ByteString;
import io.dimjoin.CellAddress;
import io.dimjoin.Dimension;
import io.dimjoin.cell.RowDecoder;
import io.dimjoin.jobs.enrich.JobSession;
import io.dimjoin.load.KeySet;
import io.dimjoin.load.LoadedDimension;
import io.dimjoin.load.Lookup;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;

/** {@code lookup}: a row's cells as they are stored, and as the dimension decodes them. */
public final class RowViewer {
  private RowViewer() {}

  public static void show(
      JobSession session, Dimension dimension, ByteString key, Consumer<String> out) {
    Result stored = session.loader().table(dimension).wholeRow(key.toBytes());
    out.accept(
        "row '%s' of table '%s'%s"
            .formatted(key, dimension.table(), stored.isEmpty() ? ": not found" : ""));
    if (stored.isEmpty()) {
      return;
    }
    out.accept("  cells");
    for (Cell cell : stored.rawCells()) {
      out.accept(
          "    %s = %s  (%s)"
              .formatted(
                  CellAddress.Cell.of(cell),
                  Bytes.toStringBinary(CellUtil.cloneValue(cell)),
                  Instant.ofEpochMilli(cell.getTimestamp())));
    }
    List<String> decoded = decode(session, dimension, key);
    out.accept(decoded.isEmpty() ? "  no match: it has none of the declared cells" : "  columns");
    decoded.forEach(line -> out.accept("    " + line));
  }

  /** Goes the way that a job does, so that what it shows is what a job would get. */
  private static List<String> decode(JobSession session, Dimension dimension, ByteString key) {
    StructField[] fields = RowDecoder.schema(dimension.columns()).fields();
    List<String> names = new ArrayList<>();
    List<Column> texts = new ArrayList<>();
    for (StructField field : fields) {
      String name = "field" + names.size();
      Column value = column(name);
      texts.add(
          names.size() == RowDecoder.BAD || field.dataType().equals(DataTypes.BinaryType)
              ? value
              : value.cast(DataTypes.StringType));
      names.add(name);
    }
    List<String> lines = new ArrayList<>();
    try (LoadedDimension loaded =
        session.loader().loadOnce(Lookup.of(dimension), KeySet.of(List.of(key)))) {
      for (Row row : loaded.rows(names).select(texts.toArray(Column[]::new)).collectAsList()) {
        for (int i = RowDecoder.FIRST_CELL; i < fields.length; i++) {
          Object value =
              row.get(i) instanceof byte[] bytes ? Bytes.toStringBinary(bytes) : row.get(i);
          lines.add(
              "%s %s = %s"
                  .formatted(
                      fields[i].name(),
                      fields[i].dataType().simpleString(),
                      value == null ? "NULL" : value));
        }
        if (!row.isNullAt(RowDecoder.BAD)) {
          row.getList(RowDecoder.BAD).forEach(bad -> lines.add("bad: " + bad));
        }
      }
    }
    return lines;
  }
}
