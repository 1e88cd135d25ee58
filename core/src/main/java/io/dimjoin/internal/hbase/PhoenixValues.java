package io.dimjoin.internal.hbase;

import static io.dimjoin.internal.hbase.BinaryValues.bits;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.ZoneId;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;

/** Scalars as Phoenix's signed, ascending types: bytes that sort as their values do. */
final class PhoenixValues {
  private static final int MAX_DECIMAL_BYTES = 21;
  private static final int NEGATIVE_END = 102;
  private static final BigInteger HUNDRED = BigInteger.valueOf(100);

  private PhoenixValues() {}

  static ValueDecoder of(DataType type, ZoneId zone) {
    return switch (ScalarType.of(type)) {
      case BOOLEAN, STRING, BINARY -> BinaryValues.of(type, zone);
      case TINYINT -> (b, at, n) -> (byte) signed(b, at, n, 1);
      case SMALLINT -> (b, at, n) -> (short) signed(b, at, n, 2);
      case INT -> (b, at, n) -> (int) signed(b, at, n, 4);
      case BIGINT -> (b, at, n) -> signed(b, at, n, 8);
      case FLOAT -> (b, at, n) -> Float.intBitsToFloat((int) floating(b, at, n, 4));
      case DOUBLE -> (b, at, n) -> Double.longBitsToDouble(floating(b, at, n, 8));
      case DECIMAL -> (b, at, n) -> CatalystValues.decimal(decimal(b, at, n), (DecimalType) type);
      case DATE -> (b, at, n) -> CatalystValues.days(signed(b, at, n, 8), zone);
      case TIMESTAMP -> PhoenixValues::timestamp;
    };
  }

  private static long signBit(int width) {
    return 1L << (8 * width - 1);
  }

  private static long signed(byte[] bytes, int offset, int length, int width) {
    return bits(bytes, offset, length, width) ^ signBit(width);
  }

  /** Phoenix flips a positive number's sign bit, or all bits of a negative one, and adds 1. */
  private static long floating(byte[] bytes, int offset, int length, int width) {
    long flipped = bits(bytes, offset, length, width) - 1;
    return (flipped & signBit(width)) != 0 ? flipped ^ signBit(width) : ~flipped;
  }

  /** DATE and TIME are milliseconds; TIMESTAMP adds four bytes of nanoseconds. */
  private static long timestamp(byte[] bytes, int offset, int length) {
    if (length != 8 && length != 12) {
      throw new BadValueException("12 bytes, or 8 for a DATE or TIME, found " + length);
    }
    long micros = CatalystValues.micros(signed(bytes, offset, 8, 8));
    long nanos = length == 8 ? 0 : bits(bytes, offset + 8, 4, 4);
    if (nanos >= 1_000_000_000) {
      throw new BadValueException("nanoseconds in the last 4 bytes");
    }
    // Phoenix takes a million or more as the whole fraction of the second.
    return (nanos < 1_000_000 ? micros : micros - Math.floorMod(micros, 1_000_000)) + nanos / 1000;
  }

  /** A byte of sign and exponent, then digits in base 100; a negative number's are inverted. */
  private static BigDecimal decimal(byte[] bytes, int offset, int length) {
    int head = bytes[offset] & 0xFF;
    if (head == 0x80 && length == 1) {
      return BigDecimal.ZERO;
    }
    boolean negative = head < 0x80;
    int digits = length - (negative && bytes[offset + length - 1] == NEGATIVE_END ? 2 : 1);
    // Without its end mark, most text would pass as a negative number.
    boolean unended = negative && digits == length - 1 && length < MAX_DECIMAL_BYTES;
    if (digits < 1 || length > MAX_DECIMAL_BYTES || unended) {
      throw notDecimal();
    }
    BigInteger unscaled = BigInteger.ZERO;
    for (int i = 1; i <= digits; i++) {
      int digit = negative ? 101 - bytes[offset + i] : bytes[offset + i] - 1;
      if (digit < 0 || digit > 99) {
        throw notDecimal();
      }
      unscaled = unscaled.multiply(HUNDRED).add(BigInteger.valueOf(digit));
    }
    int exponent = ((negative ? ~head : head) & 0x7F) - 65;
    return new BigDecimal(negative ? unscaled.negate() : unscaled, 2 * (digits - 1 - exponent));
  }

  private static BadValueException notDecimal() {
    return new BadValueException("an exponent byte and then digits in base 100");
  }
}
