package io.dimjoin.internal.hbase;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.codec.binary.Base64;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;

/** Scalars stored as text. Valid text gives the value that Hive's SerDe gives. */
final class TextValues {
  private static final String DAY = "(\\d{4})-(\\d\\d?)-(\\d\\d?)";
  private static final Pattern DATE = Pattern.compile(DAY);
  private static final Pattern TIMESTAMP =
      Pattern.compile(DAY + " (\\d\\d?):(\\d\\d?):(\\d\\d?)(?:\\.(\\d{1,9}))?");

  private TextValues() {}

  static ValueDecoder of(DataType type, ZoneId zone) {
    return switch (ScalarType.of(type)) {
      case BOOLEAN -> (b, at, n) -> bool(text(b, at, n));
      case TINYINT -> (b, at, n) -> (byte) whole(b, at, n, Byte.MAX_VALUE);
      case SMALLINT -> (b, at, n) -> (short) whole(b, at, n, Short.MAX_VALUE);
      case INT -> (b, at, n) -> (int) whole(b, at, n, Integer.MAX_VALUE);
      case BIGINT -> (b, at, n) -> whole(b, at, n, Long.MAX_VALUE);
      case FLOAT -> number((b, at, n) -> Float.parseFloat(text(b, at, n)));
      case DOUBLE -> number((b, at, n) -> Double.parseDouble(text(b, at, n)));
      case DECIMAL ->
          number((b, at, n) -> CatalystValues.decimal(decimal(b, at, n), (DecimalType) type));
      case STRING -> CatalystValues.string(type);
      case BINARY -> (b, at, n) -> binary(CatalystValues.copy(b, at, n));
      case DATE -> (b, at, n) -> date(text(b, at, n));
      case TIMESTAMP -> (b, at, n) -> timestamp(text(b, at, n), zone);
    };
  }

  /** Latin-1 is the cheapest charset, and has no digits but ASCII's. */
  private static String text(byte[] bytes, int offset, int length) {
    return new String(bytes, offset, length, ISO_8859_1);
  }

  private static boolean bool(String text) {
    if (text.equalsIgnoreCase("true")) {
      return true;
    }
    if (text.equalsIgnoreCase("false")) {
      return false;
    }
    throw new BadValueException("true or false");
  }

  /** A fraction of zeros passes, since nothing is lost with it. */
  private static long whole(byte[] bytes, int offset, int length, long max) {
    int end = offset + length;
    boolean negative = bytes[offset] == '-';
    int first = negative || bytes[offset] == '+' ? offset + 1 : offset;
    long limit = negative ? -max - 1 : -max;
    long negated = 0; // The negative range is the larger one.
    int at = first;
    for (; at < end && bytes[at] >= '0' && bytes[at] <= '9'; at++) {
      int digit = bytes[at] - '0';
      if (negated < Long.MIN_VALUE / 10 || negated * 10 < limit + digit) {
        throw notWhole(max);
      }
      negated = negated * 10 - digit;
    }
    boolean hasDigit = at > first;
    if (at < end && bytes[at] == '.') {
      for (at++; at < end && bytes[at] == '0'; at++) {
        hasDigit = true;
      }
    }
    if (at < end || !hasDigit) {
      throw notWhole(max);
    }
    return negative ? negated : -negated;
  }

  private static BadValueException notWhole(long max) {
    return new BadValueException("a whole number from " + (-max - 1) + " to " + max);
  }

  private static ValueDecoder number(ValueDecoder parser) {
    return (bytes, offset, length) -> {
      try {
        return parser.decode(bytes, offset, length);
      } catch (NumberFormatException e) {
        throw new BadValueException("a number");
      }
    };
  }

  private static BigDecimal decimal(byte[] bytes, int offset, int length) {
    if (length > CatalystValues.MAX_DECIMAL_BYTES) {
      throw new BadValueException(
          "a number of at most " + CatalystValues.MAX_DECIMAL_BYTES + " characters");
    }
    return new BigDecimal(text(bytes, offset, length));
  }

  /** Hive writes Base64, and takes bytes outside that alphabet as they are. */
  private static byte[] binary(byte[] bytes) {
    byte[] decoded = Base64.isBase64(bytes) ? Base64.decodeBase64(bytes) : new byte[0];
    if (decoded.length == 0) {
      return bytes;
    }
    String digits = StringUtils.replaceChars(text(bytes, 0, bytes.length), "+/= \t\r\n", "-_");
    if (!digits.equals(Base64.encodeBase64URLSafeString(decoded))) {
      throw new BadValueException("whole Base64; raw bytes need the binary encoding");
    }
    return decoded;
  }

  private static int date(String text) {
    Matcher parts = DATE.matcher(text);
    try {
      if (parts.matches()) {
        return (int) day(parts).toEpochDay();
      }
    } catch (DateTimeException e) {
      throw new BadValueException("a date that is in the calendar");
    }
    throw new BadValueException("yyyy-MM-dd");
  }

  private static long timestamp(String text, ZoneId zone) {
    Matcher parts = TIMESTAMP.matcher(text.trim());
    if (!parts.matches()) {
      throw new BadValueException("yyyy-MM-dd HH:mm:ss[.fffffffff]");
    }
    try {
      long seconds =
          day(parts)
              .atTime(part(parts, 4), part(parts, 5), part(parts, 6))
              .atZone(zone)
              .toEpochSecond();
      String fraction = StringUtils.defaultString(parts.group(7)) + "000000";
      return seconds * 1_000_000 + Integer.parseInt(fraction, 0, 6, 10);
    } catch (DateTimeException e) {
      throw new BadValueException("a date and time that are in the calendar");
    }
  }

  private static LocalDate day(Matcher parts) {
    if (part(parts, 1) == 0) {
      throw new DateTimeException("There was no year 0");
    }
    return LocalDate.of(part(parts, 1), part(parts, 2), part(parts, 3));
  }

  private static int part(Matcher parts, int group) {
    return Integer.parseInt(parts.group(group));
  }
}
