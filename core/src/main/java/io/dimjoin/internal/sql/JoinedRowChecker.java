package io.dimjoin.internal.sql;

import io.dimjoin.internal.hbase.HBaseSource;
import io.dimjoin.internal.hbase.KeyRanges;
import io.dimjoin.internal.source.DimensionSource;
import io.dimjoin.internal.source.RowLayout;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * Checks each row that leaves a lookup join, on the executors. The left side is evaluated once for
 * its keys and again for its rows, and its source may have changed in between: a key that was not
 * collected is read now, so it is never treated as a miss.
 *
 * @param answer where the fields of {@link LookupJoinRows} start; the left side's key is just
 *     before
 */
record JoinedRowChecker(
    HBaseSource.Opener<DimensionSource.Reader> opener,
    ScanColumns selection,
    KeyRanges allowed,
    StructType schema,
    int answer,
    SQLMetric late)
    implements Serializable {

  Iterator<InternalRow> complete(Iterator<InternalRow> rows) {
    return new Iterator<>() {
      private @Nullable LateReader reader;

      @Override
      public boolean hasNext() {
        return rows.hasNext();
      }

      @Override
      public InternalRow next() {
        InternalRow row = rows.next();
        if (row.isNullAt(answer + LookupJoinRows.KEY) && !row.isNullAt(answer - 1)) {
          byte[] key = row.getBinary(answer - 1);
          if (allowed.contains(key)) {
            if (reader == null) {
              reader = new LateReader();
            }
            row = reader.fill(row, key);
          }
        }
        RowLayout.refuseBadCells(
            selection.dimension().onBadCell(), row, answer + LookupJoinRows.BAD);
        return row;
      }
    };
  }

  private final class LateReader {
    private final DimensionSource.Reader reader = opener.open();
    private final LookupJoinRows answers = new LookupJoinRows(selection);
    private final UnsafeProjection leftPart =
        UnsafeProjection.create(new StructType(Arrays.copyOf(schema.fields(), answer)));
    private final UnsafeProjection toUnsafe = UnsafeProjection.create(schema);

    LateReader() {
      TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> reader.close());
    }

    InternalRow fill(InternalRow row, byte[] key) {
      late.add(1);
      InternalRow right =
          reader
              .readSome(List.of(key))
              .next()
              .map(answers::found)
              .orElseGet(() -> answers.miss(key));
      return toUnsafe.apply(new JoinedRow(leftPart.apply(row), right));
    }
  }
}
