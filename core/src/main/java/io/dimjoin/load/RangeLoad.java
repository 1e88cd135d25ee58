package io.dimjoin.load;

import io.dimjoin.DimensionColumn;
import io.dimjoin.cell.RowDecoder;
import io.dimjoin.hbase.KeyReader;
import io.dimjoin.hbase.Source;
import io.dimjoin.spark.Packed;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.apache.hadoop.hbase.client.Result;
import org.apache.spark.TaskContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * Turns one range of keys into blocks of rows, on an executor.
 *
 * @param held an earlier load, whose rows and misses are not read again
 * @param rowsPerSecond this task's share of the rate limit; 0 is no limit
 * @param giveUpBytes the size at which the range's remaining keys are left unread
 */
record RangeLoad(
    Source source,
    List<DimensionColumn> selected,
    @Nullable Broadcast<DimensionMap> held,
    double rowsPerSecond,
    long giveUpBytes)
    implements Serializable {

  Iterator<Block> read(Iterator<byte[]> keyBlocks) {
    DistinctKeys keys = new DistinctKeys();
    keyBlocks.forEachRemaining(keys::addAll);
    KeyReader reader = new KeyReader(source, selected, rowsPerSecond);
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> reader.close());
    return new BatchIterator<>(new Reading(keys.sorted(), reader));
  }

  private final class Reading implements Supplier<List<Block>> {
    private final KeyReader reader;
    private final RowDecoder decoder = new RowDecoder(source.dimension(), selected);
    private final UnsafeProjection toUnsafe = UnsafeProjection.create(RowDecoder.schema(selected));
    private final Entries rows = new Entries();
    private final Entries misses = new Entries();
    private final @Nullable DimensionMap earlier = held == null ? null : held.value();
    private final List<byte[]> known = new ArrayList<>();
    private final List<byte[]> unknown = new ArrayList<>();
    private Result[] batch = new Result[0];
    private int decoded;
    private int copied;
    private int asked;
    private long bytes;

    Reading(List<byte[]> keys, KeyReader reader) {
      this.reader = reader;
      for (byte[] key : keys) {
        (earlier != null && earlier.knows(key) ? known : unknown).add(key);
      }
    }

    @Override
    public List<Block> get() {
      int reused = 0;
      int read = 0;
      int found = 0;
      while (rows.size() + misses.size() < Entries.BLOCK_BYTES) {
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
      bytes += rows.size();
      int left = 0;
      if (bytes > giveUpBytes) {
        left = known.size() - copied + unknown.size() - asked;
        copied = known.size();
        asked = unknown.size();
      }
      LoadStats stats =
          new LoadStats(
              (long) reused + read + left, read, left, found, rows.size(), reader.methods());
      return List.of(new Block(rows.take(), misses.take(), Packed.pack(stats)));
    }

    private boolean readNext() {
      if (decoded == batch.length) {
        TaskContext.get().killTaskIfInterrupted();
        batch = reader.readSome(unknown.subList(asked, unknown.size()));
        decoded = 0;
      }
      Result result = batch[decoded++];
      if (result.isEmpty()) {
        misses.add(unknown.get(asked));
      } else {
        UnsafeRow row = toUnsafe.apply(decoder.decode(result));
        rows.add(row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
      }
      asked++;
      return !result.isEmpty();
    }
  }
}
