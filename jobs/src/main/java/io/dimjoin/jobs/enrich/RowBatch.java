package io.dimjoin.jobs.enrich;

import io.dimjoin.internal.packed.BatchIterator;
import io.dimjoin.internal.packed.DistinctKeys;
import io.dimjoin.internal.packed.PackedEntries;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive rows of one fact file, each as the number of its input to each {@link Branch}. A task
 * numbers its inputs in the order in which it meets them, so it gives the same batches if it runs
 * again. Not a record, which Kryo could not serialize.
 */
final class RowBatch implements Serializable {
  private static final long serialVersionUID = 1L;

  /** In place of a number, for a row that {@code fact.where} drops. */
  static final int DROPPED = -1;

  private static final int MOST_ROWS = 16 << 10;
  private static final int MOST_NEW_BYTES = 2 << 20;
  private static final int ROWS_AT_ONCE = 256;

  // The fields of the rows that batches are made of. Each branch's input follows, as a struct.
  private static final int FILE = 0;
  private static final int FILE_LENGTH = 1;
  private static final int INDEX = 2;
  private static final int KEPT = 3;
  private static final int INPUTS = 4;

  /** In the format of {@code _metadata.file_path}. */
  final String file;

  final long fileLength;
  final long firstRow;

  /** By branch and row. */
  final int[][] numbers;

  /** For each branch, the inputs that no earlier batch had, as {@link PackedEntries}. */
  final byte[][] newInputs;

  /** The number of the first of those. At 0, the inputs of earlier batches are no longer used. */
  final int[] firstNew;

  /** The number after the last of those. */
  final int[] end;

  private RowBatch(String file, long fileLength, long firstRow, int branches) {
    this.file = file;
    this.fileLength = fileLength;
    this.firstRow = firstRow;
    this.numbers = new int[branches][];
    this.newInputs = new byte[branches][];
    this.firstNew = new int[branches];
    this.end = new int[branches];
  }

  int rows() {
    return numbers[0].length;
  }

  /**
   * @param mostInputs for each branch; its numbers start again when it has so many
   * @param mostBytes or when they take so much memory
   */
  static Iterator<RowBatch> of(Iterator<InternalRow> rows, int[] mostInputs, long mostBytes) {
    return new BatchIterator<>(new Maker(rows, mostInputs, mostBytes));
  }

  private static final class Maker implements Supplier<List<RowBatch>> {
    private final Iterator<InternalRow> rows;
    private final int[] mostInputs;
    private final long mostBytes;
    private final DistinctKeys[] inputs;
    private final PackedEntries[] met;
    private final int[][] numbers;
    private final int[] keptRows = new int[ROWS_AT_ONCE];
    private final int[] found = new int[ROWS_AT_ONCE];

    /** A row that was read, and does not follow those of the last batch. */
    private @Nullable InternalRow waiting;

    Maker(Iterator<InternalRow> rows, int[] mostInputs, long mostBytes) {
      this.rows = rows;
      this.mostInputs = mostInputs;
      this.mostBytes = mostBytes;
      int branches = mostInputs.length;
      this.inputs = Stream.generate(DistinctKeys::new).limit(branches).toArray(DistinctKeys[]::new);
      this.met = Stream.generate(PackedEntries::new).limit(branches).toArray(PackedEntries[]::new);
      this.numbers = new int[branches][MOST_ROWS];
    }

    private @Nullable InternalRow peek() {
      if (waiting == null && rows.hasNext()) {
        waiting = rows.next();
      }
      return waiting;
    }

    @Override
    public List<RowBatch> get() {
      InternalRow first = peek();
      if (first == null) {
        return List.of();
      }
      UTF8String file = first.getUTF8String(FILE).clone();
      RowBatch batch =
          new RowBatch(
              file.toString(), first.getLong(FILE_LENGTH), first.getLong(INDEX), inputs.length);
      for (int branch = 0; branch < inputs.length; branch++) {
        if (isFull(branch)) {
          inputs[branch].clear();
        }
        batch.firstNew[branch] = inputs[branch].count();
      }

      long bytesBefore = bytes();
      int count = 0;
      for (boolean goesOn = true; goesOn; ) {
        int some = numberSome(file, batch.firstRow, count);
        count += some;
        goesOn =
            some == ROWS_AT_ONCE && count < MOST_ROWS && bytes() - bytesBefore < MOST_NEW_BYTES;
        for (int branch = 0; branch < inputs.length; branch++) {
          goesOn &= !isFull(branch);
        }
      }
      for (int branch = 0; branch < inputs.length; branch++) {
        batch.numbers[branch] = Arrays.copyOf(numbers[branch], count);
        batch.newInputs[branch] = inputs[branch].from(batch.firstNew[branch]);
        batch.end[branch] = inputs[branch].count();
      }
      return List.of(batch);
    }

    private boolean isFull(int branch) {
      return inputs[branch].count() >= mostInputs[branch] || inputs[branch].bytes() >= mostBytes;
    }

    private long bytes() {
      long bytes = 0;
      for (DistinctKeys some : inputs) {
        bytes += some.bytes();
      }
      return bytes;
    }

    /** Gathers the inputs of some rows first, so that their lookups can overlap. */
    private int numberSome(UTF8String file, long firstRow, int start) {
      int count = 0;
      int kept = 0;
      for (; count < ROWS_AT_ONCE; count++) {
        InternalRow row = peek();
        if (row == null
            || row.getLong(INDEX) != firstRow + start + count
            || !row.getUTF8String(FILE).equals(file)) {
          break;
        }
        waiting = null;
        if (row.getBoolean(KEPT)) {
          keptRows[kept++] = start + count;
          for (int branch = 0; branch < met.length; branch++) {
            // Only its bytes are used, so the number of its fields does not matter.
            UnsafeRow input = (UnsafeRow) row.getStruct(INPUTS + branch, 1);
            met[branch].add(input.getBaseObject(), input.getBaseOffset(), input.getSizeInBytes());
          }
        }
      }
      for (int branch = 0; branch < met.length; branch++) {
        inputs[branch].addAll(met[branch].array(), met[branch].size(), found);
        met[branch].clear();
        Arrays.fill(numbers[branch], start, start + count, DROPPED);
        for (int i = 0; i < kept; i++) {
          numbers[branch][keptRows[i]] = found[i];
        }
      }
      return count;
    }
  }
}
