package io.dimjoin.internal.hbase;

import io.dimjoin.ByteString;
import io.dimjoin.DimjoinException;
import io.dimjoin.Encoding;
import io.dimjoin.TextFormat;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** The SerDe and table properties that affect reading. Hive ignores others, and so do we. */
record HiveProperties(Map<String, String> values) {

  boolean matchesPrefixes() {
    return Boolean.parseBoolean(
        values.getOrDefault("hbase.columns.mapping.regex.matching", "true"));
  }

  boolean hidesPrefixes() {
    return Boolean.parseBoolean(values.get("hbase.columns.mapping.prefix.hide"));
  }

  Encoding defaultStorage() {
    String storage = values.getOrDefault("hbase.table.default.storage.type", "");
    return switch (storage) {
      case "", "string" -> Encoding.TEXT;
      case "binary" -> Encoding.BINARY;
      default ->
          throw DimjoinException.invalid(
              "hbase.table.default.storage.type is '%s'. Write string or binary."
                  .formatted(storage));
    };
  }

  TextFormat text() {
    TextFormat standard = TextFormat.standard(ZoneId.systemDefault());
    String marker = values.get("serialization.null.format");
    // Hive 2 misspells the property.
    String items = values.getOrDefault("collection.delim", values.get("colelction.delim"));
    return new TextFormat(
        marker == null ? standard.nullMarker() : ByteString.utf8(marker),
        separator(items, standard.itemSeparator()),
        separator(values.get("mapkey.delim"), standard.keySeparator()),
        standard.zone(),
        standard.charsetName());
  }

  /** Hive takes a number as the byte's value, and any other text as its first character. */
  private static byte separator(@Nullable String text, byte standard) {
    if (text == null || text.isEmpty()) {
      return standard;
    }
    try {
      return Byte.parseByte(text);
    } catch (NumberFormatException e) {
      return (byte) text.charAt(0);
    }
  }

  /** Refuses the properties under which Hive would give other values for this schema than we do. */
  void refuseUnsupported(StructType schema) {
    new TreeMap<>(values)
        .forEach(
            (name, value) -> {
              String feature = unsupported(name, value, schema);
              if (feature != null) {
                throw DimjoinException.invalid(
                    "The property %s asks for %s, which dimjoin cannot read. Declare the dimension's columns yourself, as strings or binary, and convert them in SQL."
                        .formatted(name, feature));
              }
            });
  }

  private static @Nullable String unsupported(String name, String value, StructType schema) {
    if (name.endsWith(".serialization.type")) {
      return value.equals("avro") ? "Avro cells" : "a custom cell format";
    }
    return switch (name) {
      case "hbase.composite.key.factory", "hbase.composite.key.class" -> "a custom key factory";
      case "hbase.struct.serialization.class" -> "a custom cell format";
      case "hbase.struct.autogenerate" -> Boolean.parseBoolean(value) ? "generated columns" : null;
      case "escape.delim" -> "escaped text";
      case "timestamp.formats" ->
          inColumns(schema, DataTypes.TimestampType::equals) ? "extra timestamp formats" : null;
      case "serialization.last.column.takes.rest" ->
          Boolean.parseBoolean(value) && inColumns(schema, StructType.class::isInstance)
              ? "structs whose last field takes the rest"
              : null;
      default -> null;
    };
  }

  private static boolean inColumns(StructType struct, Predicate<DataType> test) {
    return Arrays.stream(struct.fields())
        .anyMatch(field -> field.dataType().existsRecursively(test::test));
  }
}
