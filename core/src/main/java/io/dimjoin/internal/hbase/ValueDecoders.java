package io.dimjoin.internal.hbase;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimjoin.DimjoinException;
import io.dimjoin.Encoding;
import io.dimjoin.TextFormat;
import java.util.Arrays;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Picks the decoder for a type and an encoding, and adds the rules for null. */
final class ValueDecoders {
  /** Hive counts a family as a delimited map, which has used up two separators. */
  static final int FAMILY_VALUE_LEVEL = 2;

  private final TextFormat text;
  private final byte[] nullMarker;
  private final byte[] separators;

  /** Reads text that has been converted to UTF-8; null if it is UTF-8 already. */
  private final @Nullable ValueDecoders converted;

  ValueDecoders(TextFormat text) {
    this.text = text;
    this.nullMarker = text.nullMarker().toBytes();
    this.separators = new byte[] {text.itemSeparator(), text.keySeparator(), 4, 5, 6, 7, 8};
    this.converted = text.isUtf8() ? null : new ValueDecoders(text.withCharset(UTF_8));
  }

  /**
   * For a cell's value, or a part of one.
   *
   * @param level how many separators the enclosing types have used
   */
  ValueDecoder value(DataType type, Encoding encoding, int level) {
    ValueDecoder plain =
        converted != null && isConverted(type, encoding)
            ? CatalystValues.fromCharset(text.charset(), converted.value(type, encoding, level))
            : key(type, encoding, level);
    if (encoding == Encoding.PHOENIX) {
      return plain;
    }
    if (encoding == Encoding.TEXT || ScalarType.of(type) == ScalarType.STRING) {
      return (b, at, n) -> isNullMarker(b, at, n) ? null : plain.decode(b, at, n);
    }
    // The marker is text: where its bytes are also a value, as the smallint 23630, the value wins.
    return (b, at, n) -> {
      try {
        return plain.decode(b, at, n);
      } catch (BadValueException e) {
        if (isNullMarker(b, at, n)) {
          return null;
        }
        throw e;
      }
    };
  }

  /** For a row key or qualifier, which the null marker does not apply to. */
  ValueDecoder key(DataType type, Encoding encoding, int level) {
    if (converted != null && isConverted(type, encoding)) {
      return CatalystValues.fromCharset(text.charset(), converted.key(type, encoding, level));
    }
    if (isDelimited(type)) {
      if (encoding != Encoding.TEXT) {
        throw DimjoinException.invalid(
            "an array, map or struct in one cell is read as delimited text only. Use the text"
                + " encoding, or read it as binary and take it apart in SQL.");
      }
      return delimited(type, level);
    }
    ValueDecoder scalar =
        switch (encoding) {
          case TEXT -> TextValues.of(type, text.zone());
          case BINARY -> BinaryValues.of(type, text.zone());
          case PHOENIX -> PhoenixValues.of(type, text.zone());
          case UNDECLARED ->
              throw DimjoinException.invalid(
                  "binary needs an encoding after its type, because a cell such as Xian may be raw bytes or Base64. Give the encoding binary for raw bytes, or text for Base64 as Hive writes it; for a map's keys, the key-encoding.");
        };
    if (ScalarType.of(type) == ScalarType.STRING) {
      return CatalystValues.fromCharset(UTF_8, scalar);
    }
    return (b, at, n) -> n == 0 ? null : scalar.decode(b, at, n);
  }

  /**
   * Delimited text is converted before it is split, since in GBK half of a character may be the
   * byte of a separator such as |. A separator outside ASCII would not survive that, so then each
   * part is converted.
   */
  private boolean isConverted(DataType type, Encoding encoding) {
    if (isDelimited(type)) {
      return text.itemSeparator() >= 0 && text.keySeparator() >= 0;
    }
    ScalarType scalar = ScalarType.of(type);
    return scalar == ScalarType.STRING
        || (encoding == Encoding.TEXT && scalar != ScalarType.BINARY);
  }

  private static boolean isDelimited(DataType type) {
    return type instanceof ArrayType || type instanceof MapType || type instanceof StructType;
  }

  boolean isUtf8() {
    return text.isUtf8();
  }

  /** Refuses a map whose keys are not scalars. */
  static DataType keyType(MapType map) {
    ScalarType.of(map.keyType());
    return map.keyType();
  }

  private ValueDecoder delimited(DataType type, int level) {
    byte separator = separator(level);
    if (type instanceof ArrayType array) {
      return DelimitedValues.array(separator, value(array.elementType(), Encoding.TEXT, level + 1));
    }
    if (type instanceof MapType map) {
      return DelimitedValues.map(
          separator,
          separator(level + 1),
          value(keyType(map), Encoding.TEXT, level + 2),
          value(map.valueType(), Encoding.TEXT, level + 2));
    }
    StructField[] fields = ((StructType) type).fields();
    return DelimitedValues.struct(
        separator,
        Arrays.stream(fields)
            .map(field -> value(field.dataType(), Encoding.TEXT, level + 1))
            .toList());
  }

  private byte separator(int level) {
    if (level >= separators.length) {
      throw DimjoinException.invalid(
          "its type nests too deeply. Delimited text has %d separators; a map takes two, an array or struct one."
              .formatted(separators.length));
    }
    return separators[level];
  }

  private boolean isNullMarker(byte[] bytes, int offset, int length) {
    return length == nullMarker.length
        && Arrays.equals(bytes, offset, offset + length, nullMarker, 0, length);
  }
}
