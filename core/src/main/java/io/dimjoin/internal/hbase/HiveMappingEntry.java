package io.dimjoin.internal.hbase;

import io.dimjoin.ByteString;
import io.dimjoin.CellAddress;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.Encoding;
import java.util.List;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** One entry of {@code hbase.columns.mapping}: a target, and how it is stored after a {@code #}. */
record HiveMappingEntry(String text, HiveProperties properties) {
  private static final List<DataType> BINARY_IN_HIVE =
      List.of(
          DataTypes.BooleanType,
          DataTypes.ByteType,
          DataTypes.ShortType,
          DataTypes.IntegerType,
          DataTypes.LongType,
          DataTypes.FloatType,
          DataTypes.DoubleType,
          DataTypes.BinaryType);

  boolean isRowKey() {
    return address() instanceof CellAddress.RowKey;
  }

  DimensionColumn column(StructField field) {
    CellAddress address = address();
    DataType type = field.dataType();
    List<Encoding> storage = storage(field);
    Encoding keys = Encoding.TEXT;
    Encoding values = Encoding.TEXT;
    if (address instanceof CellAddress.Family) {
      if (type instanceof MapType map) {
        keys = encoding(field, map.keyType(), storage.get(0));
        values = encoding(field, map.valueType(), storage.get(1));
      }
    } else if (!(address instanceof CellAddress.Timestamp)) {
      values = encoding(field, type, storage.get(0));
    }
    return new DimensionColumn(field.name(), address, type, values, keys, false);
  }

  /** Unlike our own syntax for an address, Hive's has no escapes and only one colon. */
  private CellAddress address() {
    String target = text.split("#", -1)[0];
    if (target.equals(":key") || target.equals(":timestamp")) {
      return CellAddress.parse(target);
    }
    String[] parts = target.split(":", -1);
    if (parts.length != 2 || parts[0].isEmpty()) {
      throw invalid("is not family:qualifier, family:, family:prefix.*, :key or :timestamp.");
    }
    ByteString family = ByteString.utf8(parts[0]);
    String qualifier = parts[1];
    if (qualifier.isEmpty()) {
      return new CellAddress.Family(family, ByteString.utf8(""), false);
    }
    if (properties.matchesPrefixes() && qualifier.endsWith(".*")) {
      ByteString prefix = ByteString.utf8(qualifier.substring(0, qualifier.length() - 2));
      return new CellAddress.Family(family, prefix, properties.hidesPrefixes());
    }
    return new CellAddress.Cell(family, ByteString.utf8(qualifier));
  }

  /** Two options for a map, one for any other type. */
  private List<Encoding> storage(StructField field) {
    boolean isMap = field.dataType() instanceof MapType;
    int hash = text.indexOf('#');
    String given = hash >= 0 ? text.substring(hash + 1) : isMap ? "-:-" : "-";
    List<String> options = List.of(given.split(":", -1));
    if (options.size() != (isMap ? 2 : 1)) {
      throw invalid(
          isMap
              ? "needs two storage options, as in #s:b, since '%s' is a map."
                  .formatted(field.name())
              : "takes one storage option, since '%s' is not a map.".formatted(field.name()));
    }
    return options.stream().map(this::option).toList();
  }

  private Encoding option(String option) {
    if (option.equals("-")) {
      return properties.defaultStorage();
    }
    if (!option.isEmpty() && "string".startsWith(option)) {
      return Encoding.TEXT;
    }
    if (!option.isEmpty() && "binary".startsWith(option)) {
      return Encoding.BINARY;
    }
    throw invalid("has the storage option '%s'. Write s, b or -.".formatted(option));
  }

  private Encoding encoding(StructField field, DataType type, Encoding storage) {
    if (storage == Encoding.TEXT
        || DataTypes.StringType.equals(type)
        || type instanceof ArrayType
        || type instanceof MapType
        || type instanceof StructType) {
      return Encoding.TEXT;
    }
    if (!BINARY_IN_HIVE.contains(type)) {
      throw invalid(
          "gives '%s' binary storage, which Hive has no usable form of for %s. Mark it #s if it is text, or declare the dimension's columns and their encodings yourself."
              .formatted(field.name(), type.catalogString()));
    }
    return Encoding.BINARY;
  }

  private DimjoinException invalid(String problem) {
    return DimjoinException.invalid("The mapping entry '%s' %s".formatted(text, problem));
  }
}
