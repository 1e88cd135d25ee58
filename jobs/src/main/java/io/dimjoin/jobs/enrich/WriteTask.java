package io.dimjoin.jobs.enrich;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.internal.packed.NumberedBytes;
import io.dimjoin.jobs.output.OutputTable;
import io.dimjoin.jobs.parquet.AddedColumns;
import io.dimjoin.jobs.parquet.FactFileWriter;
import io.dimjoin.jobs.parquet.WritePlan;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.util.SerializableConfiguration;
import org.jspecify.annotations.Nullable;

/**
 * Counts and writes one task's rows, a file for each source file. Every attempt writes under names
 * of its own, and only the names that reach the driver are ever published.
 *
 * @param branches the layout of each one's answers
 * @param cells the number of cells that each join reads
 */
record WriteTask(
    WritePlan plan,
    List<AnswerLayout> branches,
    List<Integer> cells,
    long mostAnswerBytes,
    URI staging,
    Broadcast<SerializableConfiguration> conf)
    implements Serializable {

  /**
   * An answer holds these added columns, the input's number, whether the row is kept, and then
   * {@link JoinCounter#FIELDS} fields for each of these joins.
   */
  record AnswerLayout(List<String> added, List<Integer> joins) implements Serializable {
    int number() {
      return added.size();
    }

    int kept() {
      return number() + 1;
    }

    int counterFields(int place) {
      return kept() + 1 + place * JoinCounter.FIELDS;
    }

    int fields() {
      return counterFields(joins.size());
    }
  }

  /**
   * Returns packed {@link WrittenPart}s.
   *
   * @param joined for each branch, an answer to each of the batches' inputs, in their order
   */
  Iterator<byte[]> run(Iterator<RowBatch> batches, List<Iterator<InternalRow>> joined)
      throws IOException {
    Configuration settings = conf.value().value();
    List<Answers> answers =
        IntStream.range(0, branches.size())
            .mapToObj(branch -> new Answers(branch, joined.get(branch)))
            .toList();
    List<byte[]> parts = new ArrayList<>();
    try (var writers =
        new FactFileWriter.Factory(
            plan,
            answers.stream().map(Answers::forWriter).toList(),
            settings,
            OutputTable.fileSystem(new Path(staging), settings))) {
      OpenPart part = null;
      while (batches.hasNext()) {
        RowBatch batch = batches.next();
        if (part == null || !part.first.file.equals(batch.file)) {
          if (part != null) {
            parts.add(SparkInternals.pack(part.finish()));
          }
          part = new OpenPart(batch, writers);
        }
        part.add(batch, answers);
      }
      if (part != null) {
        parts.add(SparkInternals.pack(part.finish()));
      }
    }
    if (joined.stream().anyMatch(Iterator::hasNext)) {
      throw new IllegalStateException("The join gave more answers than it had inputs");
    }
    return parts.iterator();
  }

  /** One branch's answers to the inputs that the task has met, by their numbers. */
  private final class Answers {
    private final int branch;
    private final AnswerLayout layout;
    private final Iterator<InternalRow> joined;
    private final NumberedBytes rows = new NumberedBytes(mostAnswerBytes / branches.size());
    private final UnsafeRow view;
    private final BitSet dropped = new BitSet();

    /** For each of the branch's joins, the {@link JoinCounter#summary} of each answer. */
    private final long[][] summaries;

    Answers(int branch, Iterator<InternalRow> joined) {
      this.branch = branch;
      this.layout = branches.get(branch);
      this.joined = joined;
      this.view = new UnsafeRow(layout.fields());
      this.summaries = new long[layout.joins().size()][0];
    }

    AddedColumns.Answers forWriter() {
      return new AddedColumns.Answers(rows, layout.fields(), layout.added());
    }

    void takeNew(RowBatch batch) {
      if (batch.firstNew[branch] == 0) {
        rows.clear();
        dropped.clear();
      }
      int end = batch.end[branch];
      Arrays.setAll(
          summaries,
          join ->
              summaries[join].length < end
                  ? Arrays.copyOf(summaries[join], end + end / 2)
                  : summaries[join]);
      for (int number = rows.count(); number < end; number++) {
        UnsafeRow answer = joined.hasNext() ? (UnsafeRow) joined.next() : null;
        if (answer == null || answer.getInt(layout.number()) != number) {
          throw new IllegalStateException("The join is out of step at input " + number);
        }
        rows.add(answer);
        if (!answer.getBoolean(layout.kept())) {
          dropped.set(number);
        }
        for (int join = 0; join < summaries.length; join++) {
          summaries[join][number] = JoinCounter.summary(answer, layout.counterFields(join));
        }
      }
    }

    void count(RowBatch batch, List<JoinCounter> counters) {
      int[] numbers = batch.numbers[branch];
      long[] ofRows = new long[numbers.length];
      for (int join = 0; join < summaries.length; join++) {
        long[] ofAnswers = summaries[join];
        // A loop of its own, in which the cache misses overlap.
        for (int row = 0; row < numbers.length; row++) {
          ofRows[row] =
              numbers[row] == RowBatch.DROPPED
                  ? JoinCounter.DROPPED_EARLIER
                  : ofAnswers[numbers[row]];
        }
        JoinCounter counter = counters.get(layout.joins().get(join));
        for (int row = 0; row < numbers.length; row++) {
          if (counter.tally(ofRows[row])) {
            counter.inspect(ofRows[row], rows.row(numbers[row], view), layout.counterFields(join));
          }
        }
      }
    }

    /** The batch's numbers, without those of the rows that a join drops. */
    int[] keptNumbers(RowBatch batch) {
      int[] numbers = batch.numbers[branch];
      if (dropped.isEmpty()) {
        return numbers;
      }
      int[] kept = new int[numbers.length];
      Arrays.setAll(
          kept,
          row ->
              numbers[row] == RowBatch.DROPPED || dropped.get(numbers[row])
                  ? RowBatch.DROPPED
                  : numbers[row]);
      return kept;
    }
  }

  private final class OpenPart {
    private final RowBatch first;
    private final FactFileWriter writer;
    private final String name = UUID.randomUUID().toString();
    private final List<JoinCounter> counters = JoinCounter.forJoins(cells);
    private long read;
    private long indexSum;

    OpenPart(RowBatch first, FactFileWriter.Factory writers) throws IOException {
      this.first = first;
      this.writer =
          writers.open(
              new Path(URI.create(first.file)),
              first.fileLength,
              new Path(new Path(staging), name));
    }

    void add(RowBatch batch, List<Answers> answers) throws IOException {
      for (Answers some : answers) {
        some.takeNew(batch);
        some.count(batch, counters);
      }
      int[][] numbers = batch.numbers.clone();
      numbers[0] = answers.get(0).keptNumbers(batch);
      writer.write(batch.firstRow, numbers);
      long rows = batch.rows();
      read += rows;
      indexSum += rows * batch.firstRow + rows * (rows - 1) / 2;
    }

    WrittenPart finish() throws IOException {
      long bytes = writer.finish();
      long written = writer.rowsWritten();
      return new WrittenPart(
          first.file,
          first.firstRow,
          read,
          indexSum,
          written,
          written == 0 ? null : name,
          bytes,
          counters,
          writer.rowsWithValue(),
          writer.writer());
    }
  }

  /**
   * What a task wrote for consecutive rows of one source file.
   *
   * @param source in the format of {@code _metadata.file_path}
   * @param indexSum of the rows read, which with their count shows that none was lost or doubled
   * @param file its name in the staging directory; null if no row was written
   * @param bytes the length of that file
   * @param rowsWithValue the written rows that are not null, for each added column
   * @param writer what was done with the facts' own columns
   */
  record WrittenPart(
      String source,
      long firstRow,
      long rowsRead,
      long indexSum,
      long rowsWritten,
      @Nullable String file,
      long bytes,
      List<JoinCounter> joins,
      Map<String, Long> rowsWithValue,
      WritePlan.Writer writer)
      implements Serializable {}
}
