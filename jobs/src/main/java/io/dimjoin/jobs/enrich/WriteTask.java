package io.dimjoin.jobs.enrich;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.jobs.output.OutputTable;
import io.dimjoin.jobs.parquet.FactFileWriter;
import io.dimjoin.jobs.parquet.WritePlan;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.unsafe.types.UTF8String;
import org.apache.spark.util.SerializableConfiguration;
import org.jspecify.annotations.Nullable;

/**
 * Counts and writes one task's joined rows, a file for each source file. Every attempt writes under
 * names of its own, and only the names that reach the driver are ever published.
 *
 * <p>A row holds the plan's added columns, then the file, its length, the row's index and whether
 * it is kept, then {@link JoinCounter#FIELDS} fields for each join.
 *
 * @param cells the number of cells that each join reads
 */
record WriteTask(
    WritePlan plan, List<Integer> cells, URI staging, Broadcast<SerializableConfiguration> conf)
    implements Serializable {

  private static final int SOURCE = 0;
  private static final int SOURCE_LENGTH = 1;
  private static final int INDEX = 2;
  private static final int KEPT = 3;
  private static final int JOINS = 4;

  /** Returns packed {@link WrittenPart}s. */
  Iterator<byte[]> run(Iterator<InternalRow> rows) throws IOException {
    Configuration settings = conf.value().value();
    String[] added = plan.added().fieldNames();
    List<byte[]> parts = new ArrayList<>();
    try (var writers =
        new FactFileWriter.Factory(
            plan, settings, OutputTable.fileSystem(new Path(staging), settings))) {
      OpenPart part = null;
      while (rows.hasNext()) {
        InternalRow row = rows.next();
        UTF8String source = row.getUTF8String(added.length + SOURCE);
        if (part == null || !part.source.equals(source)) {
          if (part != null) {
            parts.add(SparkInternals.pack(part.finish()));
          }
          part = new OpenPart(row, added, writers);
        }
        part.add(row);
      }
      if (part != null) {
        parts.add(SparkInternals.pack(part.finish()));
      }
    }
    return parts.iterator();
  }

  private final class OpenPart {
    private final UTF8String source;
    private final long firstRow;
    private final String[] added;
    private final FactFileWriter writer;
    private final String name = UUID.randomUUID().toString();
    private final JoinCounter[] counters = JoinCounter.forJoins(cells).toArray(JoinCounter[]::new);
    private final long[] rowsWithValue;
    private long read;
    private long indexSum;
    private long written;

    OpenPart(InternalRow first, String[] added, FactFileWriter.Factory writers) throws IOException {
      this.source = first.getUTF8String(added.length + SOURCE).clone();
      long sourceLength = first.getLong(added.length + SOURCE_LENGTH);
      this.firstRow = first.getLong(added.length + INDEX);
      this.added = added;
      this.writer =
          writers.open(
              new Path(URI.create(source.toString())),
              sourceLength,
              new Path(new Path(staging), name));
      this.rowsWithValue = new long[added.length];
    }

    void add(InternalRow row) throws IOException {
      int control = added.length;
      long index = row.getLong(control + INDEX);
      read++;
      indexSum += index;
      JoinCounter.count(counters, row, control + JOINS);
      if (!row.getBoolean(control + KEPT)) {
        writer.write(index, null);
        return;
      }
      for (int field = 0; field < control; field++) {
        rowsWithValue[field] += row.isNullAt(field) ? 0 : 1;
      }
      // Spark's encoder skips nulls, so this hides the other fields without copying the row.
      for (int field = control; field < row.numFields(); field++) {
        row.setNullAt(field);
      }
      writer.write(index, row);
      written++;
    }

    WrittenPart finish() throws IOException {
      long bytes = writer.finish();
      Map<String, Long> values = new HashMap<>();
      for (int field = 0; field < added.length; field++) {
        values.put(added[field], rowsWithValue[field]);
      }
      return new WrittenPart(
          source.toString(),
          firstRow,
          read,
          indexSum,
          written,
          written == 0 ? null : name,
          bytes,
          List.of(counters),
          values,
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
