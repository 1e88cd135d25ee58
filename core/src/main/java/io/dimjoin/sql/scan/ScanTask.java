package io.dimjoin.sql.scan;

import io.dimjoin.cell.RowDecoder;
import io.dimjoin.hbase.KeyRanges;
import io.dimjoin.hbase.RangeReader;
import io.dimjoin.hbase.Source;
import java.util.Collections;
import java.util.Iterator;
import java.util.function.UnaryOperator;
import org.apache.hadoop.hbase.client.Result;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;

/** One task's part of a scan, and all that travels to the executor for it. */
record ScanTask(
    Source source, Selection selection, KeyRanges keys, long limit, double rowsPerSecond)
    implements InputPartition {

  PartitionReader<InternalRow> open() {
    return new Reader();
  }

  private final class Reader implements PartitionReader<InternalRow> {
    private final RowDecoder decoder = new RowDecoder(selection.dimension(), selection.fetched());
    private final UnaryOperator<InternalRow> shaper = selection.shaper();
    private final RangeReader ranges =
        new RangeReader(source, selection.fetched(), keys, rowsPerSecond);
    private Iterator<Result> batch = Collections.emptyIterator();
    private InternalRow row = InternalRow.empty();
    private long left = limit;

    @Override
    public boolean next() {
      while (left > 0 && !batch.hasNext() && ranges.hasMore()) {
        TaskContext.get().killTaskIfInterrupted();
        batch = ranges.readSome((int) Math.min(left, Integer.MAX_VALUE)).iterator();
      }
      if (left == 0 || !batch.hasNext()) {
        return false;
      }
      left--;
      InternalRow decoded = decoder.decode(batch.next());
      selection.refuseBadCells(decoded, RowDecoder.BAD);
      row = shaper.apply(decoded);
      return true;
    }

    @Override
    public InternalRow get() {
      return row;
    }

    @Override
    public void close() {
      ranges.close();
    }
  }
}
