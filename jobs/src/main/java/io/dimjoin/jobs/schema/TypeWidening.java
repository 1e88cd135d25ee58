package io.dimjoin.jobs.schema;

import static org.apache.spark.sql.types.DataTypes.BinaryType;
import static org.apache.spark.sql.types.DataTypes.ByteType;
import static org.apache.spark.sql.types.DataTypes.DoubleType;
import static org.apache.spark.sql.types.DataTypes.FloatType;
import static org.apache.spark.sql.types.DataTypes.IntegerType;
import static org.apache.spark.sql.types.DataTypes.LongType;
import static org.apache.spark.sql.types.DataTypes.NullType;
import static org.apache.spark.sql.types.DataTypes.ShortType;
import static org.apache.spark.sql.types.DataTypes.StringType;
import static org.apache.spark.sql.types.DataTypes.TimestampNTZType;
import static org.apache.spark.sql.types.DataTypes.TimestampType;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.jspecify.annotations.Nullable;

/** Which simple types can replace which without changing a value. */
final class TypeWidening {
  private static final int MAX_PRECISION = 38;

  /** Parquet stores all of these as INT32. */
  private static final List<DataType> INT32 = List.of(ByteType, ShortType, IntegerType);

  /** In each, a type holds every value of those before it. */
  private static final List<List<DataType>> WIDENING_ORDERS =
      List.of(
          List.of(ByteType, ShortType, IntegerType, LongType),
          List.of(ByteType, ShortType, FloatType, DoubleType),
          List.of(IntegerType, DoubleType));

  private static final Map<DataType, Integer> DIGITS =
      Map.of(ByteType, 3, ShortType, 5, IntegerType, 10, LongType, 19);

  private TypeWidening() {}

  /** The narrowest type that holds every value of both. */
  static Optional<DataType> common(DataType a, DataType b) {
    if (a.equals(NullType) || widens(a, b) || isNanosOf(b, a)) {
      return Optional.of(b);
    }
    if (b.equals(NullType) || widens(b, a) || isNanosOf(a, b)) {
      return Optional.of(a);
    }
    if (widens(a, DoubleType) && widens(b, DoubleType)) {
      return Optional.of(DoubleType);
    }
    DecimalType x = asDecimal(a);
    DecimalType y = asDecimal(b);
    if (x == null || y == null) {
      return Optional.empty();
    }
    int scale = Math.max(x.scale(), y.scale());
    int precision = scale + Math.max(x.precision() - x.scale(), y.precision() - y.scale());
    return precision > MAX_PRECISION
        ? Optional.empty()
        : Optional.of(new DecimalType(precision, scale));
  }

  static boolean holds(DataType wide, DataType narrow) {
    return common(wide, narrow).equals(Optional.of(wide));
  }

  /**
   * Like {@link #holds}, but a table may also declare what a file leaves open, such as string for
   * binary.
   */
  static boolean declares(DataType declared, DataType inFile) {
    List<DataType> bytes = List.of(StringType, BinaryType);
    return holds(declared, inFile)
        || (bytes.contains(declared) && bytes.contains(inFile))
        || (declared.equals(TimestampType)
            && (inFile.equals(TimestampNTZType) || isNanosOf(TimestampNTZType, inFile)))
        || ParquetOnlyType.of(inFile).filter(type -> type.physical().equals(declared)).isPresent();
  }

  /**
   * Each file keeps its timestamps' unit, so one table may have both nanoseconds and microseconds.
   */
  private static boolean isNanosOf(DataType timestamp, DataType type) {
    return ParquetOnlyType.asTimestamp(type).equals(Optional.of(timestamp));
  }

  /**
   * Whether published files can stay when their column gets the wider type. Spark 3.5 converts
   * nothing as it reads. A column that had no type yet is in no file.
   */
  static boolean readsAs(DataType wide, DataType inFile) {
    if (inFile.equals(NullType) || isNanosOf(wide, inFile)) {
      return true;
    }
    if (wide instanceof DecimalType a && inFile instanceof DecimalType b) {
      return a.scale() == b.scale() && a.precision() >= b.precision() && width(a) == width(b);
    }
    return INT32.contains(inFile) && INT32.indexOf(wide) >= INT32.indexOf(inFile);
  }

  private static boolean widens(DataType from, DataType to) {
    return WIDENING_ORDERS.stream()
        .anyMatch(order -> order.contains(from) && order.indexOf(to) >= order.indexOf(from));
  }

  /** The bytes that Spark reads a decimal into. */
  private static int width(DecimalType type) {
    return type.precision() <= 9 ? 4 : type.precision() <= 18 ? 8 : 16;
  }

  private static @Nullable DecimalType asDecimal(DataType type) {
    if (type instanceof DecimalType decimal) {
      return decimal;
    }
    Integer digits = DIGITS.get(type);
    return digits == null ? null : new DecimalType(digits, 0);
  }
}
