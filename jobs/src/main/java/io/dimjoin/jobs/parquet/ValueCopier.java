package io.dimjoin.jobs.parquet;

import io.dimjoin.DimjoinException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.LongUnaryOperator;
import java.util.function.ToLongFunction;
import org.apache.parquet.format.Type;
import org.apache.parquet.io.ParquetDecodingException;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.io.api.RecordConsumer;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.IntLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.jspecify.annotations.Nullable;

/** Hands over a reader's current value, which is not null, in the same or a wider type. */
interface ValueCopier {
  void copy(LeafReader from, RecordConsumer to);

  static ValueCopier same(Type type) {
    return switch (type) {
      case BOOLEAN -> (from, to) -> to.addBoolean(from.getBoolean());
      case INT32 -> (from, to) -> to.addInteger(from.getInteger());
      case INT64 -> (from, to) -> to.addLong(from.getLong());
      case FLOAT -> (from, to) -> to.addFloat(from.getFloat());
      case DOUBLE -> (from, to) -> to.addDouble(from.getDouble());
      case BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY, INT96 -> (from, to) -> to.addBinary(from.getBinary());
    };
  }

  /**
   * The target must hold every value of the source. A decimal target must be fixed-length bytes.
   */
  static ValueCopier toNumber(PrimitiveType source, PrimitiveType target) {
    if (source.getPrimitiveTypeName() == PrimitiveTypeName.FLOAT) {
      return (from, to) -> to.addDouble((double) from.getFloat());
    }
    boolean unsigned = isUnsigned(source);
    ToLongFunction<LeafReader> whole =
        source.getPrimitiveTypeName() == PrimitiveTypeName.INT64
            ? LeafReader::getLong
            : from -> unsigned ? Integer.toUnsignedLong(from.getInteger()) : from.getInteger();
    return switch (target.getPrimitiveTypeName()) {
      case INT32 -> (from, to) -> to.addInteger((int) whole.applyAsLong(from));
      case INT64 -> (from, to) -> to.addLong(whole.applyAsLong(from));
      case FLOAT -> (from, to) -> to.addFloat((float) whole.applyAsLong(from));
      case DOUBLE -> (from, to) -> to.addDouble((double) whole.applyAsLong(from));
      default -> {
        Function<LeafReader, BigInteger> unscaled =
            source.getPrimitiveTypeName().javaType == Binary.class
                ? from -> new BigInteger(from.getBinary().getBytes())
                : from ->
                    unsigned
                        ? new BigInteger(Long.toUnsignedString(whole.applyAsLong(from)))
                        : BigInteger.valueOf(whole.applyAsLong(from));
        BigInteger factor = BigInteger.TEN.pow(scale(target) - scale(source));
        int length = target.getTypeLength();
        yield (from, to) ->
            to.addBinary(fixedLength(unscaled.apply(from).multiply(factor), length));
      }
    };
  }

  static boolean isUnsigned(PrimitiveType type) {
    return type.getLogicalTypeAnnotation() instanceof IntLogicalTypeAnnotation whole
        && !whole.isSigned();
  }

  private static int scale(PrimitiveType type) {
    return type.getLogicalTypeAnnotation() instanceof DecimalLogicalTypeAnnotation decimal
        ? decimal.getScale()
        : 0;
  }

  static Binary fixedLength(BigInteger value, int length) {
    byte[] shortest = value.toByteArray();
    if (shortest.length > length) {
      throw new ParquetDecodingException("a decimal has more digits than its type allows");
    }
    byte[] bytes = new byte[length];
    Arrays.fill(bytes, (byte) (value.signum() < 0 ? -1 : 0));
    System.arraycopy(shortest, 0, bytes, length - shortest.length, shortest.length);
    return Binary.fromConstantByteArray(bytes);
  }

  /**
   * From an INT64 timestamp of any unit. INT96 keeps nanoseconds.
   *
   * @param zone of the source's values, if they have none
   */
  static ValueCopier toInt96(PrimitiveType source, FileCalendar calendar, ZoneId zone) {
    var type = (TimestampLogicalTypeAnnotation) source.getLogicalTypeAnnotation();
    return (from, to) -> {
      long value = from.getLong();
      long micros =
          switch (type.getUnit()) {
            case MILLIS -> Math.multiplyExact(value, 1000);
            case MICROS -> value;
            case NANOS -> Math.floorDiv(value, 1000);
          };
      int nanos =
          type.getUnit() == LogicalTypeAnnotation.TimeUnit.NANOS ? Math.floorMod(value, 1000) : 0;
      long instant = type.isAdjustedToUTC() ? calendar.fromInt64(micros) : inZone(micros, zone);
      var dayAndNanos = DateTimeUtils.toJulianDay(calendar.toInt96(instant));
      ByteBuffer bytes = ByteBuffer.allocate(12).order(ByteOrder.LITTLE_ENDIAN);
      bytes.putLong((Long) dayAndNanos._2() + nanos).putInt((Integer) dayAndNanos._1());
      to.addBinary(Binary.fromConstantByteArray(bytes.array()));
    };
  }

  /**
   * From any timestamp to INT64 microseconds in the Gregorian calendar. Null if it is that already.
   * It refuses to cut off nanoseconds.
   */
  static @Nullable ValueCopier toMicros(
      PrimitiveType source, FileCalendar calendar, String column) {
    LongUnaryOperator ofNanos =
        nanos -> {
          if (nanos % 1000 != 0) {
            throw DimjoinException.dataRefused(
                "Column '%s' has nanoseconds, and an Iceberg timestamp holds only microseconds. Leave the column out, or write to output.path."
                    .formatted(column));
          }
          return nanos / 1000;
        };
    if (!(source.getLogicalTypeAnnotation() instanceof TimestampLogicalTypeAnnotation type)) {
      return (from, to) -> {
        ByteBuffer bytes = from.getBinary().toByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
        long ofDay = ofNanos.applyAsLong(bytes.getLong());
        to.addLong(calendar.fromInt96(DateTimeUtils.fromJulianDay(bytes.getInt(), 0) + ofDay));
      };
    }
    boolean isRebased = type.isAdjustedToUTC() && calendar.hybridDates();
    if (type.getUnit() == LogicalTypeAnnotation.TimeUnit.MICROS && !isRebased) {
      return null;
    }
    return (from, to) -> {
      long micros =
          switch (type.getUnit()) {
            case MILLIS -> Math.multiplyExact(from.getLong(), 1000);
            case MICROS -> from.getLong();
            case NANOS -> ofNanos.applyAsLong(from.getLong());
          };
      to.addLong(isRebased ? calendar.fromInt64(micros) : micros);
    };
  }

  private static long inZone(long micros, ZoneId zone) {
    LocalDateTime local =
        LocalDateTime.ofEpochSecond(Math.floorDiv(micros, 1_000_000), 0, ZoneOffset.UTC);
    List<ZoneOffset> offsets = zone.getRules().getValidOffsets(local);
    if (offsets.isEmpty()) {
      throw DimjoinException.dataRefused(
          "A timestamp without a zone does not exist in %s, so Hive would show another time. Set time-zone to a zone without daylight saving, such as UTC."
              .formatted(zone));
    }
    return micros - offsets.get(0).getTotalSeconds() * 1_000_000L;
  }
}
