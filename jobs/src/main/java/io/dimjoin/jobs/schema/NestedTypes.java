package io.dimjoin.jobs.schema;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.VarcharType;

/** Walks nested types. */
final class NestedTypes {
  private NestedTypes() {}

  /** Picks the type of a column or nested field on which two schemas disagree. */
  interface ConflictRule {
    DataType resolve(String path, DataType first, DataType second);
  }

  /** Everything nullable, with no metadata and no lengths on strings. */
  static StructType plain(StructType struct) {
    return DataTypes.createStructType(
        Arrays.stream(struct.fields()).map(f -> field(f.name(), plain(f.dataType()))).toList());
  }

  static DataType plain(DataType type) {
    return mapLeaves(
        type,
        leaf ->
            leaf instanceof CharType || leaf instanceof VarcharType ? DataTypes.StringType : leaf);
  }

  /** Changes each type that has no parts, and makes all else plain. */
  static DataType mapLeaves(DataType type, UnaryOperator<DataType> change) {
    if (type instanceof StructType struct && ParquetOnlyType.of(struct).isEmpty()) {
      return DataTypes.createStructType(
          Arrays.stream(struct.fields())
              .map(f -> field(f.name(), mapLeaves(f.dataType(), change)))
              .toList());
    }
    if (type instanceof ArrayType array) {
      return DataTypes.createArrayType(mapLeaves(array.elementType(), change));
    }
    if (type instanceof MapType map) {
      return DataTypes.createMapType(
          mapLeaves(map.keyType(), change), mapLeaves(map.valueType(), change));
    }
    return change.apply(type);
  }

  /**
   * Each type that has no parts, with the {@link #key} of its path, in the order of Parquet's
   * leaves.
   */
  static Stream<Map.Entry<String, DataType>> leaves(String path, DataType type) {
    if (type instanceof StructType struct && ParquetOnlyType.of(struct).isEmpty()) {
      return Stream.of(struct.fields()).flatMap(f -> leaves(child(path, f), f.dataType()));
    }
    if (type instanceof ArrayType array) {
      return leaves(path + ".element", array.elementType());
    }
    if (type instanceof MapType map) {
      return Stream.concat(
          leaves(path + ".key", map.keyType()), leaves(path + ".value", map.valueType()));
    }
    return Stream.of(Map.entry(key(path), type));
  }

  /** For messages. */
  static String describe(DataType type) {
    return ParquetOnlyType.of(type)
        .map(ParquetOnlyType::label)
        .orElseGet(() -> TableSchema.physical(type).catalogString());
  }

  /** The fields of the first, then those that only the second has. Both must be plain. */
  static StructType union(StructType first, StructType second, ConflictRule rule) {
    return (StructType) union("", first, second, rule);
  }

  static DataType union(String path, DataType first, DataType second, ConflictRule rule) {
    if (first.equals(second)) {
      return first;
    }
    if (first instanceof StructType a
        && second instanceof StructType b
        && ParquetOnlyType.of(a).isEmpty()
        && ParquetOnlyType.of(b).isEmpty()) {
      Map<String, StructField> fields = byName(a);
      for (StructField field : b.fields()) {
        fields.merge(
            key(field.name()),
            field,
            (x, y) -> field(x.name(), union(child(path, x), x.dataType(), y.dataType(), rule)));
      }
      return DataTypes.createStructType(List.copyOf(fields.values()));
    }
    if (first instanceof ArrayType a && second instanceof ArrayType b) {
      return DataTypes.createArrayType(
          union(path + ".element", a.elementType(), b.elementType(), rule));
    }
    if (first instanceof MapType a && second instanceof MapType b) {
      return DataTypes.createMapType(
          union(path + ".key", a.keyType(), b.keyType(), rule),
          union(path + ".value", a.valueType(), b.valueType(), rule));
    }
    return rule.resolve(path, first, second);
  }

  /** The path of a field, at any depth, whose name a sibling has too in some letter case. */
  static Optional<String> repeatedName(String path, DataType type) {
    if (type instanceof ArrayType array) {
      return repeatedName(path + ".element", array.elementType());
    }
    if (type instanceof MapType map) {
      return repeatedName(path + ".key", map.keyType())
          .or(() -> repeatedName(path + ".value", map.valueType()));
    }
    if (type instanceof StructType struct) {
      Map<String, StructField> seen = new LinkedHashMap<>();
      for (StructField field : struct.fields()) {
        Optional<String> repeated =
            seen.put(key(field.name()), field) != null
                ? Optional.of(child(path, field))
                : repeatedName(child(path, field), field.dataType());
        if (repeated.isPresent()) {
          return repeated;
        }
      }
    }
    return Optional.empty();
  }

  /** In their order, under their {@link #key keys}. */
  static Map<String, StructField> byName(StructType struct) {
    Map<String, StructField> fields = new LinkedHashMap<>();
    for (StructField field : struct.fields()) {
      fields.put(key(field.name()), field);
    }
    return fields;
  }

  static String key(String name) {
    return name.toLowerCase(Locale.ROOT);
  }

  private static String child(String path, StructField field) {
    return path.isEmpty() ? field.name() : path + "." + field.name();
  }

  static StructField field(String name, DataType type) {
    return DataTypes.createStructField(name, type, true);
  }
}
