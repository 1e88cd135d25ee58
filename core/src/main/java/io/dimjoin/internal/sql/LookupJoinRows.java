package io.dimjoin.internal.sql;

import io.dimjoin.internal.source.RowLayout;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Makes the rows of a lookup join's right side: one for each key that was asked for, misses too, so
 * that a key which was not asked for can be told from a miss. They have {@link RowLayout}, with a
 * flag for "found" in place of the absent cells, and with the columns as the query has them. Each
 * row is valid until the next is made.
 */
final class LookupJoinRows {
  static final int KEY = RowLayout.KEY;
  static final int FOUND = RowLayout.ABSENT;
  static final int BAD = RowLayout.BAD;
  static final int FIRST_COLUMN = RowLayout.FIRST_CELL;

  private final UnaryOperator<InternalRow> shaper;
  private final InternalRow head = new GenericInternalRow(FIRST_COLUMN);
  private final InternalRow nulls;
  private final JoinedRow both = new JoinedRow();
  private final UnsafeProjection toUnsafe;

  LookupJoinRows(ScanColumns selection) {
    this.shaper = selection.shaper();
    this.nulls = new GenericInternalRow(selection.columns().size());
    // Binary and strings are laid out alike in an unsafe row.
    this.toUnsafe = UnsafeProjection.create(schema(selection, DataTypes.BinaryType));
  }

  static StructType schema(ScanColumns selection, DataType keyType) {
    StructType schema =
        new StructType()
            .add("_key", keyType)
            .add("_found", DataTypes.BooleanType)
            .add("_bad", DataTypes.createArrayType(DataTypes.StringType));
    for (StructField field : selection.schema().fields()) {
      schema = schema.add(field);
    }
    return schema;
  }

  InternalRow found(InternalRow decoded) {
    head.update(KEY, decoded.getBinary(RowLayout.KEY));
    head.update(FOUND, true);
    head.update(BAD, decoded.getArray(RowLayout.BAD));
    return toUnsafe.apply(both.apply(head, shaper.apply(decoded)));
  }

  InternalRow miss(byte[] key) {
    head.update(KEY, key);
    head.update(FOUND, false);
    head.setNullAt(BAD);
    return toUnsafe.apply(both.apply(head, nulls));
  }
}
