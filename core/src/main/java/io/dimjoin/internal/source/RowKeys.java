package io.dimjoin.internal.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.spark.sql.functions.octet_length;
import static org.apache.spark.sql.functions.udf;
import static org.apache.spark.sql.functions.when;

import io.dimjoin.ByteString;
import io.dimjoin.CellAddress;
import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.Encoding;
import io.dimjoin.TextFormat;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.Charset;
import java.util.Set;
import org.apache.hadoop.hbase.HConstants;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StringType;
import org.jspecify.annotations.Nullable;

/**
 * What a value means as a row key: a string is its bytes in the dimension's charset, binary is
 * itself, and a whole number is its decimal text. A null, empty or over-long value is no key, and
 * neither is text that the charset lacks.
 */
public final class RowKeys {
  private static final Set<DataType> INTEGERS =
      Set.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);

  private RowKeys() {}

  /**
   * The key's bytes, or null for no key. They are typed as a string, which Spark hashes and
   * compares in place and never checks for UTF-8; binary would be copied at every step.
   */
  public static Column of(Column value, DataType type, Dimension dimension) {
    check(type, dimension);
    Column bytes =
        type instanceof StringType && !type.equals(DataTypes.StringType)
            ? value.cast(DataTypes.BinaryType)
            : value;
    Column key = bytes.cast(DataTypes.StringType);
    TextFormat text = dimension.text();
    if (!text.isUtf8() && !type.equals(DataTypes.BinaryType)) {
      UDF1<byte @Nullable [], byte @Nullable []> encode =
          utf8 -> utf8 == null ? null : TextFormat.encode(utf8, text.charset());
      key =
          udf(encode, DataTypes.BinaryType)
              .apply(key.cast(DataTypes.BinaryType))
              .cast(DataTypes.StringType);
    }
    return when(octet_length(key).between(1, (int) HConstants.MAX_ROW_LENGTH), key);
  }

  /** Refuses a type whose text could differ from the stored key's without anyone noticing. */
  public static void check(DataType type, Dimension dimension) {
    if (type instanceof StringType || type.equals(DataTypes.BinaryType)) {
      return;
    }
    if (!INTEGERS.contains(type) && !(type instanceof DecimalType d && d.scale() == 0)) {
      throw DimjoinException.invalid(
          "A key must be a string, binary or a whole number, not %s. Format it as the table does, with cast, date_format or hbase_bytes."
              .formatted(type.simpleString()));
    }
    for (DimensionColumn column : dimension.columns()) {
      if (column.cell() instanceof CellAddress.RowKey
          && column.encoding() != Encoding.TEXT
          && INTEGERS.contains(column.type())) {
        throw DimjoinException.invalid(
            "A number is looked up as its decimal text, but table '%s' stores its keys as bytes. Write %scast(KEY as %s))."
                .formatted(
                    dimension.table(),
                    column.encoding() == Encoding.BINARY ? "hbase_bytes(" : "phoenix_key(0, ",
                    column.type().simpleString()));
      }
    }
  }

  /** The same rule for a Java value. */
  public static byte @Nullable [] bytes(@Nullable Object value, Charset charset) {
    byte[] bytes;
    if (value == null) {
      return null;
    } else if (value instanceof byte[] raw) {
      bytes = raw;
    } else if (value instanceof ByteString raw) {
      bytes = raw.toBytes();
    } else if (value instanceof String
        || value instanceof Long
        || value instanceof Integer
        || value instanceof Short
        || value instanceof Byte
        || value instanceof BigInteger
        || (value instanceof BigDecimal decimal && decimal.scale() == 0)) {
      String text = value.toString();
      bytes = charset.equals(UTF_8) ? text.getBytes(UTF_8) : TextFormat.encode(text, charset);
    } else {
      throw DimjoinException.invalid(
          "A key must be a String, a byte[] or a whole number, not a %s."
              .formatted(value.getClass().getName()));
    }
    return bytes != null && ByteString.isRowKey(bytes) ? bytes : null;
  }
}
