package io.dimjoin.jobs.schema;

import static org.apache.spark.sql.functions.call_function;
import static org.apache.spark.sql.functions.concat;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.struct;
import static org.apache.spark.sql.functions.timestamp_micros;
import static org.apache.spark.sql.functions.transform;
import static org.apache.spark.sql.functions.transform_keys;
import static org.apache.spark.sql.functions.transform_values;
import static org.apache.spark.sql.functions.when;

import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Casts that match nested fields by name, where Spark's own go by position. */
final class ColumnCasts {
  private ColumnCasts() {}

  /** Both types must be plain. */
  static Column cast(Column value, DataType from, DataType to) {
    if (from.equals(to)) {
      return value;
    }
    if (from.equals(DataTypes.NullType)) {
      return lit(null).cast(to);
    }
    Optional<ParquetOnlyType> parquetOnly = ParquetOnlyType.of(from);
    if (parquetOnly.isPresent()) {
      return ParquetOnlyType.asTimestamp(from)
          .filter(timestamp -> !to.equals(DataTypes.LongType))
          .map(timestamp -> cast(fromNanos(value, timestamp), timestamp, to))
          .orElseGet(() -> cast(value, parquetOnly.get().physical(), to));
    }
    if (from instanceof StructType a && to instanceof StructType b) {
      Map<String, StructField> present = NestedTypes.byName(a);
      Column[] fields =
          Arrays.stream(b.fields())
              .map(
                  f ->
                      field(value, present.get(NestedTypes.key(f.name())), f.dataType())
                          .as(f.name()))
              .toArray(Column[]::new);
      return when(value.isNotNull(), struct(fields));
    }
    if (from instanceof ArrayType a && to instanceof ArrayType b) {
      return transform(value, element -> cast(element, a.elementType(), b.elementType()));
    }
    if (from instanceof MapType a && to instanceof MapType b) {
      Column keyed =
          a.keyType().equals(b.keyType())
              ? value
              : transform_keys(value, (k, v) -> cast(k, a.keyType(), b.keyType()));
      return transform_values(keyed, (k, v) -> cast(v, a.valueType(), b.valueType()));
    }
    if (from.equals(DataTypes.TimestampNTZType) && to.equals(DataTypes.TimestampType)) {
      // Reading the table, Spark takes such a value as UTC; a cast would use the session's zone.
      return concat(value.cast(DataTypes.StringType), lit("Z")).cast(to);
    }
    return value.cast(to);
  }

  /** Rounds down to microseconds, also before 1970. */
  private static Column fromNanos(Column nanos, DataType timestamp) {
    Column micros =
        call_function("div", nanos, lit(1000L))
            .minus(when(nanos.mod(1000L).lt(0), 1L).otherwise(0L));
    return timestamp.equals(DataTypes.TimestampType)
        ? timestamp_micros(micros)
        : expr("timestamp_ntz'1970-01-01 00:00:00'")
            .plus(expr("interval '0.000001' second").multiply(micros));
  }

  private static Column field(Column parent, @Nullable StructField inFile, DataType wanted) {
    return inFile == null
        ? lit(null).cast(wanted)
        : cast(parent.getField(inFile.name()), inFile.dataType(), wanted);
  }
}
