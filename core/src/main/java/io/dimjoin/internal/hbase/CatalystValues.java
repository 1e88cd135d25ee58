package io.dimjoin.internal.hbase;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Arrays;
import org.apache.hbase.thirdparty.com.google.common.base.Utf8;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.VarcharType;
import org.apache.spark.unsafe.types.UTF8String;

/** Conversions to Catalyst values that all encodings share. */
final class CatalystValues {
  /** Converting digits takes quadratic time, and no decimal needs this many. */
  static final int MAX_DECIMAL_BYTES = 1000;

  private static final long FIRST_MILLI = -62_135_596_800_000L; // 0001-01-01
  private static final long LAST_MILLI = 253_402_300_799_999L; // 9999-12-31
  private static final long MILLIS_PER_DAY = 86_400_000L;

  private CatalystValues() {}

  static byte[] copy(byte[] bytes, int offset, int length) {
    return Arrays.copyOfRange(bytes, offset, offset + length);
  }

  /** The bytes are valid UTF-8 by now. A char or varchar must also fit. */
  static ValueDecoder string(DataType type) {
    if (type instanceof VarcharType varchar) {
      return (bytes, offset, length) -> bounded(bytes, offset, length, varchar.length());
    }
    if (type instanceof CharType fixed) {
      UTF8String space = UTF8String.fromString(" ");
      return (bytes, offset, length) -> {
        int used = length;
        while (used > 0 && bytes[offset + used - 1] == ' ') {
          used--;
        }
        return bounded(bytes, offset, used, fixed.length()).rpad(fixed.length(), space);
      };
    }
    return UTF8String::fromBytes;
  }

  private static UTF8String bounded(byte[] bytes, int offset, int length, int maxCharacters) {

    UTF8String text = UTF8String.fromBytes(bytes, offset, length);
    if (text.numChars() > maxCharacters) {
      throw new BadValueException("at most " + maxCharacters + " characters");
    }
    return text;
  }

  /** Passes text on as valid UTF-8. Not thread-safe. */
  static ValueDecoder fromCharset(Charset charset, ValueDecoder ofUtf8) {
    String expected =
        "valid " + charset.name() + "; set the dimension's charset, or use the type binary";
    if (charset.equals(UTF_8)) {
      return (bytes, offset, length) -> {
        if (!Utf8.isWellFormed(bytes, offset, length)) {
          throw new BadValueException(expected);
        }
        return ofUtf8.decode(bytes, offset, length);
      };
    }
    CharsetDecoder decoder = charset.newDecoder();
    return (bytes, offset, length) -> {
      try {
        ByteBuffer utf8 = UTF_8.encode(decoder.decode(ByteBuffer.wrap(bytes, offset, length)));
        return ofUtf8.decode(utf8.array(), utf8.arrayOffset(), utf8.limit());
      } catch (CharacterCodingException e) {
        throw new BadValueException(expected);
      }
    };
  }

  /** Rounds half up to the type's scale, as Hive does. */
  static Decimal decimal(BigDecimal value, DecimalType type) {
    // The size is checked first, since rescaling 1e999999999 would fill the heap.
    long wholeDigits = (long) value.precision() - value.scale();
    boolean zero = value.signum() == 0 || wholeDigits < -type.scale();
    if (zero || wholeDigits <= type.precision() - type.scale()) {
      BigDecimal rounded =
          (zero ? BigDecimal.ZERO : value).setScale(type.scale(), RoundingMode.HALF_UP);
      if (rounded.precision() <= type.precision()) {
        return Decimal.apply(rounded, type.precision(), type.scale());
      }
    }
    throw new BadValueException(
        "at most " + (type.precision() - type.scale()) + " digits before the point");
  }

  static long micros(long epochMillis) {
    return inCalendar(epochMillis) * 1000;
  }

  /**
   * Writers store a date as its midnight, some in UTC and some in their own zone. Any other time of
   * day could be either of two dates.
   */
  static int days(long epochMillis, ZoneId zone) {
    ZonedDateTime time =
        Instant.ofEpochMilli(inCalendar(epochMillis))
            .atZone(epochMillis % MILLIS_PER_DAY == 0 ? ZoneOffset.UTC : zone);
    if (!time.isEqual(time.toLocalDate().atStartOfDay(time.getZone()))) {
      throw new BadValueException(
          "midnight in UTC or in " + zone + "; a time of day needs type timestamp");
    }
    return (int) time.toLocalDate().toEpochDay();
  }

  private static long inCalendar(long epochMillis) {
    if (epochMillis < FIRST_MILLI || epochMillis > LAST_MILLI) {
      throw new BadValueException("milliseconds since 1970, within the years 1 to 9999");
    }
    return epochMillis;
  }
}
