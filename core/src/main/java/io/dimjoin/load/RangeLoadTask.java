package io.dimjoin.load;

import io.dimjoin.DimensionColumn;
import io.dimjoin.internal.SparkInternals;
import io.dimjoin.internal.packed.BatchIterator;
import io.dimjoin.internal.packed.PackedEntries;
import io.dimjoin.internal.source.DimensionSource;
import io.dimjoin.internal.source.RowLayout;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * Turns one range of keys into blocks of rows, on an executor.
 *
 * @param held an earlier load, whose rows and misses are not read again
 */
record RangeLoadTask(List<DimensionColumn> selected, @Nullable Broadcast<DimensionMap> held)
    implements DimensionSource.RangeTask<RowBlock> {
  @Override
  public Iterator<RowBlock> run(List<byte[]> sortedKeys, DimensionSource.Reader reader) {
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> reader.close());
    return new BatchIterator<>(new BlockMaker(sortedKeys, reader));
  }

  private final class BlockMaker implements Supplier<List<RowBlock>> {
    private final DimensionSource.Reader reader;
    private final UnsafeProjection toUnsafe = UnsafeProjection.create(RowLayout.schema(selected));
    private final PackedEntries rows = new PackedEntries();
    private final PackedEntries misses = new PackedEntries();
    private final @Nullable DimensionMap earlier = held == null ? null : held.value();
    private final List<byte[]> known = new ArrayList<>();
    private final List<byte[]> unknown = new ArrayList<>();
    private Iterator<Optional<InternalRow>> batch = Collections.emptyIterator();
    private int copied;
    private int asked;
    private byte[] rangeStart;

    BlockMaker(List<byte[]> keys, DimensionSource.Reader reader) {
      this.reader = reader;
      this.rangeStart = keys.isEmpty() ? new byte[0] : keys.get(0);
      for (byte[] key : keys) {
        (earlier != null && earlier.knows(key) ? known : unknown).add(key);
      }
    }

    @Override
    public List<RowBlock> get() {
      int reused = 0;
      int read = 0;
      int found = 0;
      while (rows.size() + misses.size() < PackedEntries.BLOCK_BYTES) {
        boolean matched;
        if (earlier != null && copied < known.size()) {
          matched = earlier.copy(known.get(copied++), rows, misses);
          reused++;
        } else if (asked < unknown.size()) {
          matched = readNext();
          read++;
        } else {
          break;
        }
        found += matched ? 1 : 0;
      }
      if (reused + read == 0) {
        return List.of();
      }
      LoadStats stats =
          new LoadStats((long) reused + read, read, found, rows.size(), reader.methods());
      RowBlock block =
          new RowBlock(rows.take(), misses.take(), SparkInternals.pack(stats), rangeStart);
      rangeStart = new byte[0];
      return List.of(block);
    }

    private boolean readNext() {
      if (!batch.hasNext()) {
        TaskContext.get().killTaskIfInterrupted();
        batch = reader.readSome(unknown.subList(asked, unknown.size()));
      }
      Optional<InternalRow> result = batch.next();
      if (result.isEmpty()) {
        misses.add(unknown.get(asked));
      } else {
        UnsafeRow row = toUnsafe.apply(result.get());
        rows.add(row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
      }
      asked++;
      return result.isPresent();
    }
  }
}
