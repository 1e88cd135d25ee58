package io.dimjoin.jobs.iceberg;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.schema.FieldIds;
import io.dimjoin.jobs.schema.ParquetOnlyType;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.mapping.MappedField;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.spark.SparkSchemaUtil;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Converts between Iceberg's types and those in which dimjoin keeps a table's schema. */
public final class IcebergTypes {
  /** The types of Iceberg's formats 1 and 2. */
  private static final Pattern SUPPORTED =
      Pattern.compile(
          "boolean|int|long|float|double|date|time|timestamp(tz)?|string|uuid|binary|(fixed|decimal)\\W.*");

  private IcebergTypes() {}

  static boolean isSupported(Type type) {
    return type.isNestedType()
        ? type.asNestedType().fields().stream().allMatch(field -> isSupported(field.type()))
        : SUPPORTED.matcher(type.toString()).matches();
  }

  /** The columns of a schema, without those that a table's partition columns stand for. */
  public static StructType dataColumns(Schema schema, StructType partitions) {
    List<String> names = List.of(partitions.fieldNames());
    return toSpark(
        schema.columns().stream()
            .filter(column -> names.stream().noneMatch(column.name()::equalsIgnoreCase))
            .toList());
  }

  private static StructType toSpark(List<NestedField> fields) {
    return DataTypes.createStructType(
        fields.stream()
            .map(field -> DataTypes.createStructField(field.name(), toSpark(field.type()), true))
            .toList());
  }

  static DataType toSpark(Type type) {
    return switch (type.typeId()) {
      case STRUCT -> toSpark(type.asStructType().fields());
      case LIST -> DataTypes.createArrayType(toSpark(type.asListType().elementType()));
      case MAP ->
          DataTypes.createMapType(
              toSpark(type.asMapType().keyType()), toSpark(type.asMapType().valueType()));
      case UUID -> ParquetOnlyType.UUID.asDataType();
      case TIME -> ParquetOnlyType.TIME.asDataType();
      default -> SparkSchemaUtil.convert(type);
    };
  }

  /** Every field is optional. The types must be from {@link TableSchema#forIceberg}. */
  public static Schema toIceberg(StructType columns) {
    return new Schema(toIceberg(columns, new AtomicInteger()).asStructType().fields());
  }

  private static Type toIceberg(DataType type, AtomicInteger ids) {
    Optional<ParquetOnlyType> parquetOnly = ParquetOnlyType.of(type);
    if (parquetOnly.isPresent()) {
      return parquetOnly.get().equals(ParquetOnlyType.UUID)
          ? Types.UUIDType.get()
          : Types.TimeType.get();
    } else if (type instanceof StructType struct) {
      return Types.StructType.of(
          Stream.of(struct.fields())
              .map(
                  f ->
                      NestedField.optional(
                          ids.incrementAndGet(), f.name(), toIceberg(f.dataType(), ids)))
              .toList());
    } else if (type instanceof ArrayType array) {
      return Types.ListType.ofOptional(ids.incrementAndGet(), toIceberg(array.elementType(), ids));
    } else if (type instanceof MapType map) {
      return Types.MapType.ofOptional(
          ids.incrementAndGet(),
          ids.incrementAndGet(),
          toIceberg(map.keyType(), ids),
          toIceberg(map.valueType(), ids));
    }
    return SparkSchemaUtil.convert(type);
  }

  /**
   * Adds the fields that a table lacks, and widens the types that Iceberg can widen.
   *
   * @param wanted the columns of the files that will be written
   */
  public static UpdateSchema extend(
      UpdateSchema update, Schema schema, StructType wanted, String table) {
    extend(update, schema, null, schema.asStruct(), wanted, table);
    return update;
  }

  private static void extend(
      UpdateSchema update,
      Schema schema,
      @Nullable String path,
      Type old,
      DataType wanted,
      String table) {
    if (toSpark(old).equals(wanted)) {
      return;
    }
    Map<NestedField, DataType> parts = new LinkedHashMap<>();
    if (old.isStructType()
        && wanted instanceof StructType struct
        && ParquetOnlyType.of(struct).isEmpty()) {
      for (StructField member : struct.fields()) {
        NestedField known = old.asStructType().caseInsensitiveField(member.name());
        if (known == null) {
          update.addColumn(path, member.name(), toIceberg(member.dataType(), new AtomicInteger()));
        } else {
          parts.put(known, member.dataType());
        }
      }
    } else if (old.isListType() && wanted instanceof ArrayType array) {
      parts.put(old.asListType().fields().get(0), array.elementType());
    } else if (old.isMapType()
        && wanted instanceof MapType map
        && toSpark(old.asMapType().keyType()).equals(map.keyType())) {
      parts.put(old.asMapType().fields().get(1), map.valueType());
    } else {
      Type type = toIceberg(wanted, new AtomicInteger());
      if (!type.isPrimitiveType() || !TypeUtil.isPromotionAllowed(old, type.asPrimitiveType())) {
        throw DimjoinException.dataRefused(
            "One table cannot hold both types: column '%s' is %s in %s, but %s in this run. Cast it in the job, drop the column from that table, or name another output."
                .formatted(path, old, table, type));
      }
      update.updateColumn(path, type.asPrimitiveType());
    }
    parts.forEach(
        (field, type) ->
            extend(
                update, schema, schema.findColumnName(field.fieldId()), field.type(), type, table));
  }

  public static FieldIds fieldIds(Schema schema, @Nullable NameMapping mapping) {
    return fieldIds(NestedField.required(-1, "table", schema.asStruct()), mapping);
  }

  private static FieldIds fieldIds(NestedField field, @Nullable NameMapping mapping) {
    Type type = field.type();
    MappedField mapped = mapping == null ? null : mapping.find(field.fieldId());
    return new FieldIds(
        field.name(),
        field.fieldId(),
        toSpark(type),
        type instanceof Types.FixedType fixed ? fixed.length() : 0,
        field.isRequired(),
        mapped == null ? List.of() : List.copyOf(mapped.names()),
        type.isNestedType()
            ? type.asNestedType().fields().stream().map(part -> fieldIds(part, mapping)).toList()
            : List.of());
  }
}
