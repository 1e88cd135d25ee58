package io.dimjoin.jobs.schema;

import java.util.Optional;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * A Parquet type that Spark has no type for, such as a UUID or a timestamp in nanoseconds.
 *
 * <p>Table schemas are compared and stored as Spark types. So this one is written as a struct of
 * one field, whose name holds the label and the definition. That struct never reaches a query or a
 * data file: see {@link TableSchema#physical} and {@link TableSchema#forExpressions}.
 *
 * @param label for messages, such as {@code TIMESTAMP(NANOS,true)}
 * @param definition from which a writer can make the Parquet field again; it has no spaces
 * @param physical the type in which Spark reads the stored values
 */
public record ParquetOnlyType(String label, String definition, DataType physical) {
  private static final String PREFIX = "_dimjoin parquet ";

  /** The two types that Iceberg has and Spark lacks, as a file's footer gives them. */
  public static final ParquetOnlyType UUID =
      new ParquetOnlyType(
          "UUID", "1502192c4800150200150e152015021801786cec0000001600190c00", DataTypes.BinaryType);

  public static final ParquetOnlyType TIME =
      new ParquetOnlyType(
          "TIME(MICROS,false)",
          "1502192c4800150200150425021801786c7c121c2c00000000001600190c00",
          DataTypes.LongType);

  public static Optional<ParquetOnlyType> of(DataType type) {
    if (type instanceof StructType struct
        && struct.size() == 1
        && struct.fields()[0].name().startsWith(PREFIX)) {
      String[] parts = struct.fields()[0].name().substring(PREFIX.length()).split(" ", 2);
      return Optional.of(new ParquetOnlyType(parts[1], parts[0], struct.fields()[0].dataType()));
    }
    return Optional.empty();
  }

  public static boolean occursIn(DataType type) {
    return type.existsRecursively(part -> of(part).isPresent());
  }

  public DataType asDataType() {
    return new StructType().add(PREFIX + definition + " " + label, physical);
  }

  /** For a timestamp in nanoseconds, Spark's timestamp type with the same meaning. */
  static Optional<DataType> asTimestamp(DataType type) {
    return of(type)
        .map(
            parquet ->
                switch (parquet.label) {
                  case "TIMESTAMP(NANOS,true)" -> DataTypes.TimestampType;
                  case "TIMESTAMP(NANOS,false)" -> DataTypes.TimestampNTZType;
                  default -> null;
                });
  }
}
