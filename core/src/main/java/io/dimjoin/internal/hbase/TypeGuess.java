package io.dimjoin.internal.hbase;

import static io.dimjoin.Encoding.BINARY;
import static io.dimjoin.Encoding.PHOENIX;
import static io.dimjoin.Encoding.TEXT;
import static org.apache.spark.sql.types.DataTypes.BinaryType;
import static org.apache.spark.sql.types.DataTypes.BooleanType;
import static org.apache.spark.sql.types.DataTypes.ByteType;
import static org.apache.spark.sql.types.DataTypes.DateType;
import static org.apache.spark.sql.types.DataTypes.DoubleType;
import static org.apache.spark.sql.types.DataTypes.FloatType;
import static org.apache.spark.sql.types.DataTypes.IntegerType;
import static org.apache.spark.sql.types.DataTypes.LongType;
import static org.apache.spark.sql.types.DataTypes.ShortType;
import static org.apache.spark.sql.types.DataTypes.StringType;
import static org.apache.spark.sql.types.DataTypes.TimestampType;

import io.dimjoin.ByteString;
import io.dimjoin.Encoding;
import io.dimjoin.TextFormat;
import java.math.BigDecimal;
import java.nio.charset.Charset;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * A type and an encoding that can read all of some stored values. The decoders that jobs use decide
 * that, so a job gets no bad cell from these values.
 *
 * @param examples the first few values, as this type reads them
 */
public record TypeGuess(DataType type, Encoding encoding, List<String> examples) {
  private static final int EXAMPLES = 3;

  /** Text such as 007 or +1 stays a string, since a number would lose a part of it. */
  private static final Pattern NUMBER = Pattern.compile("-?(0|[1-9]\\d*)(\\.\\d+)?([eE]-?\\d+)?");

  /** Hive's separators are no sign that a value is not text. */
  private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}&&[^\\t\\n\\r\\x01-\\x03]]");

  private static final Map<Integer, DataType> INTEGERS =
      Map.of(1, ByteType, 2, ShortType, 4, IntegerType, 8, LongType);

  /** A binary number is likely to be a time only within these years. */
  private static final Instant EARLIEST = Instant.parse("1990-01-01T00:00:00Z");

  private static final Instant LATEST = Instant.parse("2100-01-01T00:00:00Z");

  /**
   * The likely readings of these values, the likeliest first. There is always one.
   *
   * @param values distinct; neither empty nor the null marker
   * @param isPhoenix whether the table shows signs that Phoenix wrote it
   */
  public static List<TypeGuess> of(
      Collection<ByteString> values, TextFormat text, boolean isPhoenix) {
    Guesser guesser = new Guesser(values.stream().map(ByteString::toBytes).toList(), text);
    boolean isText = areText(values, text.charset());
    if (isText) {
      guesser.addText();
    }
    int width = values.stream().mapToInt(ByteString::length).min().orElse(0);
    boolean isOneWidth = values.stream().allMatch(value -> value.length() == width);
    DataType integer = isOneWidth ? INTEGERS.get(width) : null;
    if (!isText) {
      guesser.addNumbers(integer, isPhoenix ? PHOENIX : BINARY);
    }
    // Any bytes of this width are also a whole number.
    if (integer != null) {
      guesser.add(integer, isPhoenix ? PHOENIX : BINARY, any -> true);
    }
    if (guesser.found.isEmpty()) {
      guesser.add(BinaryType, BINARY, any -> true);
    }
    return guesser.found.stream().distinct().toList();
  }

  /** Whether all are valid in the charset, and have no control characters. */
  public static boolean areText(Collection<ByteString> values, Charset charset) {
    return values.stream()
        .allMatch(
            value ->
                value
                    .decode(charset)
                    .filter(s -> !CONTROL.matcher(s).find() && s.chars().anyMatch(c -> c > 3))
                    .isPresent());
  }

  /** Collects the readings of one column's values. */
  private record Guesser(List<byte[]> values, TextFormat text, List<TypeGuess> found) {
    Guesser(List<byte[]> values, TextFormat text) {
      this(values, text, new ArrayList<>());
    }

    void addText() {
      List<String> texts = values.stream().map(value -> new String(value, text.charset())).toList();
      if (texts.stream().allMatch(NUMBER.asMatchPredicate())) {
        // Values outside the sample may be larger, so the widest types are taken.
        if (texts.stream().allMatch(number -> number.matches("-?\\d+"))) {
          add(LongType, TEXT, any -> true);
        } else if (texts.stream().allMatch(TypeGuess::isExactAsDouble)) {
          add(DoubleType, TEXT, any -> true);
        }
      }
      for (DataType type : List.of(BooleanType, DateType, TimestampType, StringType)) {
        if (found.isEmpty()) {
          add(type, TEXT, any -> true);
        }
      }
      if (texts.stream().allMatch(value -> value.contains("\3"))) {
        add(DataTypes.createMapType(StringType, StringType), TEXT, any -> true);
      } else if (texts.stream().anyMatch(value -> value.contains("\2"))) {
        add(DataTypes.createArrayType(StringType), TEXT, any -> true);
      }
    }

    /** The readings that give values of a usual size. */
    void addNumbers(@Nullable DataType integer, Encoding likeliest) {
      if (values.stream().allMatch(v -> v.length == 1 && Math.abs(v[0]) <= 1)
          && values.stream().map(v -> v[0]).filter(b -> b != 0).distinct().count() <= 1) {
        add(BooleanType, BINARY, any -> true);
      }
      for (Encoding encoding : List.of(likeliest, likeliest == BINARY ? PHOENIX : BINARY)) {
        add(TimestampType, encoding, micros -> isUsualTime((Long) micros));
        if (integer != null) {
          long limit = 1L << (7 * integer.defaultSize() - 1);
          add(integer, encoding, n -> Math.abs(((Number) n).doubleValue()) < limit);
        }
      }
      // One encoding's fractions are also usual values in the other, so only one is tried.
      add(FloatType, likeliest, TypeGuess::isUsualFraction);
      add(DoubleType, likeliest, TypeGuess::isUsualFraction);
      if (likeliest == PHOENIX) {
        add(DataTypes.createDecimalType(38, 18), PHOENIX, any -> true);
      } else if (values.stream().allMatch(value -> value.length > Integer.BYTES)) {
        int[] scales = values.stream().mapToInt(Bytes::toInt).sorted().toArray();
        int scale = scales[scales.length - 1];
        // A small bigint also starts with a scale of 0.
        if (scales[0] >= 0 && scale <= 18 && (integer == null || scales[0] > 0)) {
          add(DataTypes.createDecimalType(38, scale), BINARY, any -> true);
        }
      }
    }

    /** Adds a reading if it gives a value that passes the test for all stored values. */
    void add(DataType type, Encoding encoding, Predicate<Object> isLikely) {
      ValueDecoder decoder = new ValueDecoders(text).key(type, encoding, 0);
      List<String> examples = new ArrayList<>();
      try {
        for (byte[] stored : values) {
          Object value = decoder.decode(stored, 0, stored.length);
          if (value == null || !isLikely.test(value)) {
            return;
          }
          if (examples.size() < EXAMPLES) {
            examples.add(
                encoding == TEXT || type.equals(BinaryType)
                    ? "'" + ByteString.copyOf(stored).toText(text.charset()) + "'"
                    : String.valueOf(type.equals(TimestampType) ? instant((Long) value) : value));
          }
        }
      } catch (BadValueException notOfThisType) {
        return;
      }
      found.add(new TypeGuess(type, encoding, examples));
    }
  }

  private static boolean isExactAsDouble(String number) {
    double value = Double.parseDouble(number);
    return Double.isFinite(value)
        && number.length() < 40
        && !number.matches(".*[eE]-?\\d{4,}")
        && BigDecimal.valueOf(value).compareTo(new BigDecimal(number)) == 0;
  }

  private static boolean isUsualFraction(Object number) {
    double size = Math.abs(((Number) number).doubleValue());
    return size == 0 || (size > 1e-9 && size < 1e12);
  }

  private static boolean isUsualTime(long micros) {
    return instant(micros).isAfter(EARLIEST) && instant(micros).isBefore(LATEST);
  }

  private static Instant instant(long micros) {
    return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
  }
}
