package io.dimjoin.internal.source;

import static io.dimjoin.internal.SqlNames.column;
import static org.apache.spark.sql.functions.array;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.concat;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.udf;
import static org.apache.spark.sql.functions.when;

import io.dimjoin.CellAddress;
import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.Encoding;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.jspecify.annotations.Nullable;

/**
 * A dimension's history, for a join in which each fact row has its own instant. A key still has one
 * row, so the join cannot double a fact row. That row has one column, which holds all versions.
 *
 * <p>A version has the fields of {@link RowLayout}, with {@link #LOST} in place of the key.
 */
public final class Versions {
  /** The name of a cell whose value in this version the store has dropped; usually null. */
  public static final int LOST = RowLayout.KEY;

  private Versions() {}

  /**
   * The column that holds the versions of these cells.
   *
   * @param horizon null if the store can answer for any instant
   */
  public static DimensionColumn of(
      List<DimensionColumn> cells, CellAddress.AllVersions.@Nullable Horizon horizon) {
    StructType version = new StructType();
    for (StructField field : RowLayout.schema(cells).fields()) {
      int position = version.size();
      version =
          version.add(field(position), position == LOST ? DataTypes.StringType : field.dataType());
    }
    StructType type =
        new StructType()
            .add("starts", DataTypes.BinaryType)
            .add("versions", DataTypes.createArrayType(version));
    return new DimensionColumn(
        "_versions",
        new CellAddress.AllVersions(cells, horizon),
        type,
        Encoding.TEXT,
        Encoding.TEXT,
        false);
  }

  private static String field(int position) {
    return "field" + position;
  }

  /** Present if a lookup selects the column of {@link #of}. */
  public static Optional<CellAddress.AllVersions> in(List<DimensionColumn> selected) {
    return selected.size() == 1 && selected.get(0).cell() instanceof CellAddress.AllVersions history
        ? Optional.of(history)
        : Optional.empty();
  }

  /**
   * A key's row in {@link RowLayout}.
   *
   * @param versions by the microsecond from which each is valid
   */
  public static InternalRow row(byte[] key, SortedMap<Long, InternalRow> versions) {
    ByteBuffer starts = ByteBuffer.allocate(Long.BYTES * versions.size());
    versions.keySet().forEach(starts::putLong);
    @Nullable Object[] fields = new Object[RowLayout.FIRST_CELL + 1];
    fields[RowLayout.KEY] = key;
    fields[RowLayout.FIRST_CELL] =
        new GenericInternalRow(
            new Object[] {starts.array(), new GenericArrayData(versions.values().toArray())});
    return new GenericInternalRow(fields);
  }

  /** Refuses a type that is not a time. A number could be seconds, milliseconds or a day. */
  public static void checkInstant(DataType type) {
    if (!(type instanceof StringType
        || type instanceof TimestampNTZType
        || type.equals(DataTypes.TimestampType)
        || type.equals(DataTypes.DateType))) {
      throw DimjoinException.invalid(
          "An instant must be a timestamp, a date or text such as 2018-03-03 14:30:00, not %s. Convert it with timestamp_millis, timestamp_seconds or to_timestamp."
              .formatted(type.simpleString()));
    }
  }

  /**
   * SQL that is true for text which does not start with a whole date. Spark would cast 43160 to
   * that year, and 14:30 to a time of today.
   */
  public static String lacksDay(String sql) {
    return "(typeof(%s) like 'string%%' and trim(string(%1$s)) not like '____-%%-%%')"
        .formatted(sql);
  }

  /**
   * Gives each fact row the newest version at or before its instant.
   *
   * @param joined facts that have been joined to rows of this lookup
   * @param key the fact's, as {@link RowKeys#of} makes it
   * @param instant a timestamp that is null if the key is
   * @param versions the column of {@link #of}
   * @param names for the added columns, which are the fields of {@link RowLayout} for the cells.
   *     All are null for a row that has no version.
   */
  public static Dataset<Row> pick(
      Dataset<Row> joined,
      Lookup lookup,
      Column key,
      Column instant,
      Column versions,
      List<String> names) {
    CellAddress.AllVersions.Horizon horizon = in(lookup.selected()).orElseThrow().horizon();
    long earliest =
        horizon == null ? Long.MIN_VALUE : DateTimeUtils.instantToMicros(horizon.earliest());
    String refusal = horizon == null ? "" : horizon.refusal();
    // Spark interprets higher-order functions, so they would be several times slower.
    UDF2<byte @Nullable [], @Nullable Long, @Nullable Integer> finder =
        (starts, micros) -> {
          if (micros != null && micros < earliest) {
            throw DimjoinException.invalid(refusal)
                .withSample("  A row's instant is " + DateTimeUtils.microsToInstant(micros));
          }
          return starts == null || micros == null ? null : position(starts, micros);
        };
    Column search =
        udf(finder, DataTypes.IntegerType)
            .apply(versions.getField("starts"), functions.unix_micros(instant));
    String prefix = names.get(RowLayout.KEY);
    Column position = column(prefix + " position");
    Column version = column(prefix + " version");

    List<Column> columns = new ArrayList<>(List.of(col("*")));
    for (int field = 0; field < names.size(); field++) {
      Column value = version.getField(field(field));
      if (field == RowLayout.KEY) {
        value = when(version.isNotNull(), key);
      } else if (field == RowLayout.BAD) {
        Column lost = version.getField(field(LOST));
        value =
            when(lost.isNull(), value)
                .otherwise(array(lostMessage(lookup.dimension(), key, lost, instant)));
      }
      columns.add(value.as(names.get(field)));
    }
    return joined
        .withColumn(prefix + " position", search)
        // The position comes first, so that its check also runs for a key that has no row.
        .withColumn(
            prefix + " version",
            when(position.isNotNull(), versions.getField("versions").apply(position)))
        .select(columns.toArray(Column[]::new));
  }

  /** Made only when it is needed: in a full history, every key has a version that is lost. */
  private static Column lostMessage(Dimension dimension, Column key, Column cell, Column instant) {
    return concat(
        lit("Table " + dimension.table() + ", row '"),
        key,
        lit("': cell "),
        cell,
        lit(" cannot be read as it was at "),
        instant.cast(DataTypes.StringType),
        lit(", because all the versions that its family keeps are newer."));
  }

  /** The position of the last start that is not after the instant, or null. */
  private static @Nullable Integer position(byte[] starts, long micros) {
    ByteBuffer sorted = ByteBuffer.wrap(starts);
    int low = 0;
    int high = starts.length / Long.BYTES;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (sorted.getLong(middle * Long.BYTES) <= micros) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low == 0 ? null : low - 1;
  }
}
