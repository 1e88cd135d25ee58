package io.dimjoin.jobs.parquet;

import static io.dimjoin.jobs.parquet.LeafReader.UNKNOWN;
import static java.util.Objects.requireNonNull;

import io.dimjoin.internal.packed.NumberedBytes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.ColumnWriteStore;
import org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.api.RecordConsumer;
import org.apache.parquet.schema.MessageType;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Encodes a task's new columns in memory, one row group after the other. A row is given as the
 * numbers of its answers, which are the rows that the join made. Many rows share an answer, so
 * Spark's encoder sees each answer once, and the rest is done by number.
 */
public final class AddedColumns {
  /** The most rows between two checks of memory. */
  static final int MOST_ROWS_AT_ONCE = 2048;

  /** A column keeps its values from one row group to the next up to this size. */
  private static final long MOST_KEPT_BYTES = 16 << 20;

  /**
   * Unsafe rows of so many fields, which begin with the values of these added columns.
   *
   * @param columns by their names in {@link WritePlan#added}
   */
  public record Answers(NumberedBytes rows, int fields, List<String> columns) {}

  private final WritePlan plan;
  private final List<Answers> answers;
  private final PageEncoder encoder;
  private final List<Column> columns = new ArrayList<>();
  private final Map<String, Column> byName = new HashMap<>();
  private final int[] values = new int[MOST_ROWS_AT_ONCE];
  private @Nullable FileCalendar calendar;

  AddedColumns(WritePlan plan, List<Answers> answers, PageEncoder encoder) {
    this.plan = plan;
    this.answers = answers;
    this.encoder = encoder;
  }

  /** Begins a row group, whose dates are in this calendar. */
  void start(FileCalendar wanted) {
    if (!wanted.equals(calendar)) {
      calendar = wanted;
      columns.clear();
      for (int source = 0; source < answers.size(); source++) {
        List<String> names = answers.get(source).columns();
        for (int field = 0; field < names.size(); field++) {
          Value value = new Value(source, field, plan.added().apply(names.get(field)), wanted);
          Column column =
              value.spark.schema().getType(0).isPrimitive() ? new Flat(value) : new Nested(value);
          columns.add(column);
          byName.put(names.get(field), column);
        }
      }
    }
    columns.forEach(Column::start);
  }

  /** So few rows that their answers are small, and stay in memory while each column reads them. */
  int rowsAtOnce() {
    long bytes = 1 + answers.stream().mapToLong(some -> some.rows().largest()).sum();
    long room = Math.min(NumberedBytes.RECENT_BYTES, plan.mostHeldBytes()) / 2;
    return (int) Math.max(1, Math.min(MOST_ROWS_AT_ONCE, room / bytes));
  }

  /**
   * @param numbers for each source of answers, the number of each row's answer
   */
  void add(int[][] numbers, int count) throws IOException {
    for (Column column : columns) {
      column.add(numbers[column.value.source], count);
    }
  }

  long bytes() {
    return columns.stream().mapToLong(Column::bytes).sum();
  }

  /** Ends the row group for one column. */
  List<ParquetOutput.Chunk> appendTo(ParquetOutput file, String name, long rows)
      throws IOException {
    Column column = requireNonNull(byName.get(name));
    column.finish();
    return file.append(column.value.spark.schema(), rows, requireNonNull(column.pages));
  }

  /** The rows of this row group in which a column is null. */
  long nulls(String name) {
    return requireNonNull(byName.get(name)).nulls;
  }

  /** Passes one field of an answer to Spark's encoder, which knows how each type is stored. */
  private final class Value {
    private final int source;
    private final int field;
    private final StructField column;
    private final NumberedBytes rows;
    private final UnsafeRow answer;
    private final GenericInternalRow alone = new GenericInternalRow(1);
    private final PageEncoder.SparkEncoder spark;

    Value(int source, int field, StructField column, FileCalendar calendar) {
      this.source = source;
      this.field = field;
      this.column = column;
      this.rows = answers.get(source).rows();
      this.answer = new UnsafeRow(answers.get(source).fields());
      this.spark = encoder.sparkEncoder(calendar, new StructType().add(column));
    }

    /** Returns whether it is null. */
    boolean write(int number) {
      alone.update(0, rows.row(number, answer).get(field, column.dataType()));
      spark.support().write(alone);
      return alone.isNullAt(0);
    }
  }

  private abstract class Column {
    final Value value;
    @Nullable ColumnChunkPageWriteStore pages;
    long nulls;

    Column(Value value) {
      this.value = value;
    }

    void start() {
      nulls = 0;
      pages = encoder.newPages(value.spark.schema());
      start(pages);
    }

    abstract void start(ColumnChunkPageWriteStore to);

    abstract void add(int[] numbers, int count) throws IOException;

    abstract long bytes();

    abstract void finish() throws IOException;
  }

  /** An array, a map or a struct, which Parquet's own writer takes apart for each row. */
  private final class Nested extends Column {
    private @Nullable ColumnWriteStore leaves;
    private @Nullable RecordConsumer consumer;

    Nested(Value value) {
      super(value);
    }

    @Override
    void start(ColumnChunkPageWriteStore to) {
      MessageType schema = value.spark.schema();
      leaves = encoder.newWriters(schema, to);
      consumer = new ColumnIOFactory().getColumnIO(schema).getRecordWriter(leaves);
      value.spark.support().prepareForWrite(consumer);
    }

    @Override
    void add(int[] numbers, int count) {
      for (int i = 0; i < count; i++) {
        nulls += value.write(numbers[i]) ? 1 : 0;
      }
    }

    @Override
    long bytes() {
      return requireNonNull(leaves).getBufferedSize();
    }

    @Override
    void finish() {
      requireNonNull(consumer).flush();
      requireNonNull(leaves).flush();
    }
  }

  private final class Flat extends Column {

    private final ColumnDescriptor leaf;
    private final ChunkEncoder chunk;

    private final long mostKeptBytes =
        Math.min(MOST_KEPT_BYTES, plan.mostHeldBytes() / 4 / plan.added().size());

    /** For each answer, the number of its value. */
    private int[] known = new int[0];

    private int generation;

    Flat(Value value) {
      super(value);
      leaf = value.spark.schema().getColumns().get(0);
      chunk = encoder.newChunkEncoder(leaf);
      value.spark.support().prepareForWrite(chunk.numbers());
    }

    @Override
    void start(ColumnChunkPageWriteStore to) {
      chunk.start(to.getPageWriter(leaf));
    }

    @Override
    void add(int[] numbers, int count) throws IOException {
      if (chunk.forgetValuesBeyond(mostKeptBytes) || generation != value.rows.generation()) {
        generation = value.rows.generation();
        Arrays.fill(known, UNKNOWN);
      }
      if (known.length < value.rows.count()) {
        int before = known.length;
        known = Arrays.copyOf(known, value.rows.count() * 3 / 2 + 1);
        Arrays.fill(known, before, known.length, UNKNOWN);
      }
      // A loop of its own, in which the cache misses overlap.
      for (int i = 0; i < count; i++) {
        values[i] = known[numbers[i]];
      }
      for (int i = 0; i < count; i++) {
        if (values[i] == UNKNOWN) {
          values[i] = learn(numbers[i]);
        }
        nulls += values[i] >>> (Integer.SIZE - 1);
        chunk.add(values[i], 0);
      }
    }

    private int learn(int answer) {
      if (known[answer] == UNKNOWN) {
        known[answer] = value.write(answer) ? ChunkEncoder.nullAt(0) : chunk.numbers().last();
      }
      return known[answer];
    }

    @Override
    long bytes() {
      return chunk.bytes() + requireNonNull(pages).getPageWriter(leaf).getMemSize();
    }

    @Override
    void finish() throws IOException {
      chunk.finish();
    }
  }
}
