package io.dimjoin.jobs.parquet;

import java.util.Arrays;
import java.util.Set;
import org.apache.parquet.column.ColumnWriteStore;
import org.apache.parquet.column.ColumnWriter;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * Hands rows of strings, numbers and flags straight to Parquet's column writers. Spark's encoder
 * stores these as they are too, but its general code, which also handles nested types, takes longer
 * than the encoding itself.
 */
final class PlainRows {
  private static final Set<DataType> TYPES =
      Set.of(
          DataTypes.StringType,
          DataTypes.LongType,
          DataTypes.IntegerType,
          DataTypes.DoubleType,
          DataTypes.FloatType,
          DataTypes.BooleanType);

  private final ColumnWriteStore store;
  private final ColumnWriter[] writers;
  private final PrimitiveTypeName[] types;

  PlainRows(MessageType schema, ColumnWriteStore store) {
    this.store = store;
    this.writers =
        schema.getColumns().stream().map(store::getColumnWriter).toArray(ColumnWriter[]::new);
    this.types =
        schema.getColumns().stream()
            .map(column -> column.getPrimitiveType().getPrimitiveTypeName())
            .toArray(PrimitiveTypeName[]::new);
  }

  /**
   * A row of no columns, which a semi join leaves, must be accepted: Parquet's record writer fails
   * on it.
   */
  static boolean suit(StructType columns) {
    return Arrays.stream(columns.fields())
        .allMatch(field -> field.nullable() && TYPES.contains(field.dataType()));
  }

  /** Nothing repeats, and the definition level says only whether there is a value. */
  void write(InternalRow row) {
    for (int field = 0; field < writers.length; field++) {
      ColumnWriter writer = writers[field];
      if (row.isNullAt(field)) {
        writer.writeNull(0, 0);
        continue;
      }
      switch (types[field]) {
        case BINARY ->
            writer.write(Binary.fromReusedByteArray(row.getUTF8String(field).getBytes()), 0, 1);
        case INT64 -> writer.write(row.getLong(field), 0, 1);
        case INT32 -> writer.write(row.getInt(field), 0, 1);
        case DOUBLE -> writer.write(row.getDouble(field), 0, 1);
        case FLOAT -> writer.write(row.getFloat(field), 0, 1);
        case BOOLEAN -> writer.write(row.getBoolean(field), 0, 1);
        default -> throw new IllegalStateException(types[field] + " is not a plain type");
      }
    }
    store.endRecord();
  }
}
