package io.dimjoin.internal;

import io.dimjoin.TextFormat;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.Arrays;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** What the key functions run for each row. Public only for Spark's generated code. */
public final class KeyBytes {
  private static final long MILLIS_PER_DAY = 86_400_000L;

  private KeyBytes() {}

  public static int javaHash(UTF8String text) {
    return text.toString().hashCode();
  }

  public static byte @Nullable [] inCharset(UTF8String text, UTF8String charset) {
    return TextFormat.encode(text.getBytes(), Charset.forName(charset.toString()));
  }

  public static byte[] hbase(boolean value) {
    return Bytes.toBytes(value);
  }

  public static byte[] hbase(byte value) {
    return new byte[] {value};
  }

  public static byte[] hbase(short value) {
    return Bytes.toBytes(value);
  }

  public static byte[] hbase(int value) {
    return Bytes.toBytes(value);
  }

  public static byte[] hbase(long value) {
    return Bytes.toBytes(value);
  }

  public static byte[] hbase(float value) {
    return Bytes.toBytes(value);
  }

  public static byte[] hbase(double value) {
    return Bytes.toBytes(value);
  }

  public static byte[] hbase(Decimal value) {
    return Bytes.toBytes(value.toJavaBigDecimal());
  }

  public static byte[] hbase(UTF8String value) {
    return value.getBytes();
  }

  public static byte[] phoenix(boolean value) {
    return new byte[] {(byte) (value ? 1 : 0)};
  }

  public static byte[] phoenix(byte value) {
    return hbase((byte) (value ^ Byte.MIN_VALUE));
  }

  public static byte[] phoenix(short value) {
    return hbase((short) (value ^ Short.MIN_VALUE));
  }

  public static byte[] phoenix(int value) {
    return hbase(value ^ Integer.MIN_VALUE);
  }

  public static byte[] phoenix(long value) {
    return hbase(value ^ Long.MIN_VALUE);
  }

  public static byte[] phoenix(float value) {
    int bits = Float.floatToIntBits(value);
    return hbase((bits < 0 ? ~bits : bits ^ Integer.MIN_VALUE) + 1);
  }

  public static byte[] phoenix(double value) {
    long bits = Double.doubleToLongBits(value);
    return hbase((bits < 0 ? ~bits : bits ^ Long.MIN_VALUE) + 1);
  }

  public static byte[] phoenix(UTF8String value) {
    return hbase(value);
  }

  /** A byte of sign and exponent, then digits in base 100; a negative number's are inverted. */
  public static byte[] phoenix(Decimal value) {
    BigDecimal number = value.toJavaBigDecimal().stripTrailingZeros();
    if (number.signum() == 0) {
      return new byte[] {(byte) 0x80};
    }
    boolean negative = number.signum() < 0;
    int scale = number.scale() + Math.floorMod(number.scale(), 2);
    String digits = number.abs().setScale(scale).unscaledValue().toString();
    String pairs = digits.length() % 2 == 0 ? digits : "0" + digits;
    int head = 0x80 | ((pairs.length() - scale) / 2 + 64);
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(negative ? ~head : head);
    for (int i = 0; i < pairs.length(); i += 2) {
      int digit = Integer.parseInt(pairs, i, i + 2, 10);
      out.write(negative ? 101 - digit : digit + 1);
    }
    // The end mark is left off a number that already has the greatest length.
    if (negative && out.size() < 21) {
      out.write(102);
    }
    return out.toByteArray();
  }

  public static byte[] phoenixDate(int days) {
    return phoenix(days * MILLIS_PER_DAY);
  }

  public static byte[] phoenixTimestamp(long micros) {
    return ByteBuffer.allocate(12)
        .put(phoenix(Math.floorDiv(micros, 1000)))
        .putInt(Math.floorMod(micros, 1000) * 1000)
        .array();
  }

  public static byte[] afterFixedWidth(byte[] part, byte[] rest) {
    return Bytes.add(part, rest);
  }

  /** To Phoenix an empty string is null, and trailing nulls leave no separator. */
  public static byte[] afterVariableWidth(byte[] part, byte[] rest) {
    return rest.length == 0 ? part : Bytes.add(part, new byte[1], rest);
  }

  /** An empty key stays empty, and so is no key. */
  public static byte[] salted(int buckets, byte[] key) {
    if (key.length == 0) {
      return key;
    }
    return Bytes.add(new byte[] {(byte) Math.abs(Arrays.hashCode(key) % buckets)}, key);
  }
}
