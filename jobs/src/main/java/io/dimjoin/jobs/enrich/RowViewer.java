package io.dimjoin.jobs.enrich;

import io.dimjoin.ByteString;
import io.dimjoin.Dimension;
import io.dimjoin.internal.SparkInternals;
import io.dimjoin.internal.hbase.HBaseSource;
import io.dimjoin.internal.source.DimensionSource;
import io.dimjoin.internal.source.RowLayout;
import io.dimjoin.load.LoadedDimension;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import scala.Option;

/** {@code lookup}: a row's cells as they are stored, and as the dimension decodes them. */
final class RowViewer {
  private RowViewer() {}

  static void show(JobSession session, Dimension dimension, ByteString key, Consumer<String> out) {
    try (DimensionSource source = session.open(dimension)) {
      show(session, source, key, out);
    }
  }

  private static void show(
      JobSession session, DimensionSource source, ByteString key, Consumer<String> out) {
    Dimension dimension = source.dimension();
    List<DimensionSource.StoredValue> stored = source.storedRow(key);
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
    List<String> decoded =
        read(session, source, key).map(row -> lines(session, dimension, row)).orElse(List.of());
    String lacks = dimension.asOf() == null ? "none of the declared cells" : "no value that old";
    out.accept(decoded.isEmpty() ? "  no match: it has " + lacks : "  columns");
    decoded.forEach(line -> out.accept("    " + line));
  }

  /** Uses the readers that jobs use, so it shows the values that a job would get. */
  private static Optional<InternalRow> read(
      JobSession session, DimensionSource source, ByteString key) {
    Dimension dimension = source.dimension();
    if (source instanceof HBaseSource hbase) {
      try (DimensionSource.Reader reader = hbase.keyReader(dimension.columns())) {
        return reader.readSome(List.of(key.toBytes())).next();
      }
    }
    List<String> names = List.of(RowLayout.schema(dimension.columns()).fieldNames());
    try (LoadedDimension loaded = session.loader().load(dimension, List.of(key))) {
      return Stream.of(loaded.rows(names).queryExecution().executedPlan().executeCollect())
          .findAny();
    }
  }

  private static List<String> lines(JobSession session, Dimension dimension, InternalRow row) {
    StructField[] fields = RowLayout.schema(dimension.columns()).fields();
    List<String> lines = new ArrayList<>();
    for (int i = RowLayout.FIRST_CELL; i < fields.length; i++) {
      DataType type = fields[i].dataType();
      Object value = row.isNullAt(i) ? "NULL" : text(session, row.get(i, type), type);
      lines.add("%s %s = %s".formatted(fields[i].name(), type.simpleString(), value));
    }
    if (!row.isNullAt(RowLayout.BAD)) {
      for (Object bad : row.getArray(RowLayout.BAD).toObjectArray(DataTypes.StringType)) {
        lines.add("bad: " + bad);
      }
    }
    return lines;
  }

  /** What a cast to string gives in the job's SQL. */
  private static Object text(JobSession session, Object value, DataType type) {
    if (value instanceof byte[] bytes) {
      return ByteString.copyOf(bytes);
    }
    Option<String> zone = Option.apply(session.zone().getId());
    return SQLConf.withExistingConf(
        session.settings(),
        () ->
            SparkInternals.make(Cast.class, new Literal(value, type), DataTypes.StringType, zone)
                .eval(null));
  }
}
