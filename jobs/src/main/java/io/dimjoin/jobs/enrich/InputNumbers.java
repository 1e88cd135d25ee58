package io.dimjoin.jobs.enrich;

import io.dimjoin.internal.packed.DistinctKeys;
import io.dimjoin.internal.packed.PackedEntries;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** Numbers one branch's inputs in one task, a {@link RowBatch} at a time. */
final class InputNumbers {
  /** The most rows between two calls of {@link #settle}. */
  static final int ROWS_AT_ONCE = 256;

  private final int mostInputs;
  private final long mostBytes;
  private final DistinctKeys inputs = new DistinctKeys();
  private final int[] numbers = new int[RowBatch.MOST_ROWS];

  // Inputs are gathered first, so that the cache misses of their lookups can overlap.
  private final PackedEntries gathered = new PackedEntries();
  private final int[] gatheredRows = new int[ROWS_AT_ONCE];
  private final int[] found = new int[ROWS_AT_ONCE];
  private int gatheredCount;

  /** The numbers start again after so many inputs, or when those take so much memory. */
  InputNumbers(int mostInputs, long mostBytes) {
    this.mostInputs = mostInputs;
    this.mostBytes = mostBytes;
  }

  /** Gives a row of the batch its number, by the time of {@link #settle}. */
  void add(int row, UnsafeRow input) {
    gathered.add(input.getBaseObject(), input.getBaseOffset(), input.getSizeInBytes());
    gatheredRows[gatheredCount++] = row;
  }

  int numberOf(UnsafeRow input) {
    return inputs.add(input.getBaseObject(), input.getBaseOffset(), input.getSizeInBytes());
  }

  void set(int row, int number) {
    numbers[row] = number;
  }

  void settle() {
    inputs.addAll(gathered.array(), gathered.size(), found);
    for (int i = 0; i < gatheredCount; i++) {
      numbers[gatheredRows[i]] = found[i];
    }
    gathered.clear();
    gatheredCount = 0;
  }

  boolean isFull() {
    return inputs.count() >= mostInputs || inputs.bytes() >= mostBytes;
  }

  DistinctKeys inputs() {
    return inputs;
  }

  int[] ofRows(int count) {
    return Arrays.copyOf(numbers, count);
  }
}
