package io.dimjoin.internal.hbase;

import java.math.BigDecimal;
import java.time.ZoneId;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;

/** Scalars as HBase's {@code Bytes.toBytes} writes them. Dates and times are epoch milliseconds. */
final class BinaryValues {
  private BinaryValues() {}

  static ValueDecoder of(DataType type, ZoneId zone) {
    return switch (ScalarType.of(type)) {
      case BOOLEAN -> (b, at, n) -> bits(b, at, n, 1) != 0;
      case TINYINT -> (b, at, n) -> (byte) bits(b, at, n, 1);
      case SMALLINT -> (b, at, n) -> (short) bits(b, at, n, 2);
      case INT -> (b, at, n) -> (int) bits(b, at, n, 4);
      case BIGINT -> (b, at, n) -> bits(b, at, n, 8);
      case FLOAT -> (b, at, n) -> Float.intBitsToFloat((int) bits(b, at, n, 4));
      case DOUBLE -> (b, at, n) -> Double.longBitsToDouble(bits(b, at, n, 8));
      case DECIMAL -> (b, at, n) -> CatalystValues.decimal(decimal(b, at, n), (DecimalType) type);
      case STRING -> CatalystValues.string(type);
      case BINARY -> CatalystValues::copy;
      case DATE -> (b, at, n) -> CatalystValues.days(bits(b, at, n, 8), zone);
      case TIMESTAMP -> (b, at, n) -> CatalystValues.micros(bits(b, at, n, 8));
    };
  }

  /** A big-endian number of exactly this width, without sign extension. */
  static long bits(byte[] bytes, int offset, int length, int width) {
    if (length != width) {
      throw new BadValueException(width + (width == 1 ? " byte" : " bytes") + ", found " + length);
    }
    long bits = 0;
    for (int i = 0; i < width; i++) {
      bits = (bits << 8) | (bytes[offset + i] & 0xFF);
    }
    return bits;
  }

  private static BigDecimal decimal(byte[] bytes, int offset, int length) {
    // Text read this way has a scale of hundreds of millions, and would round to zero.
    if (length <= Integer.BYTES
        || length > CatalystValues.MAX_DECIMAL_BYTES
        || Math.abs((long) Bytes.toInt(bytes, offset)) > Short.MAX_VALUE) {
      throw new BadValueException("a 4-byte scale and then the unscaled number");
    }
    return Bytes.toBigDecimal(bytes, offset, length);
  }
}
