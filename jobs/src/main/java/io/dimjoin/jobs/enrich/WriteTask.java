package io.dimjoin.jobs.enrich;

import io.dimjoin.jobs.parquet.PieceWriter;
import io.dimjoin.jobs.parquet.WritePlan;
import io.dimjoin.jobs.parquet.Writers;
import io.dimjoin.jobs.publish.Output;
import io.dimjoin.spark.Packed;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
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
 * <p>A row holds the plan's encoded columns, then the file, its length, the row's index and whether
 * it is kept, then {@link Tally#FIELDS} fields for each join.
 *
 * @param cells how many each join selects
 * @param mostHeldBytes what a writer may hold before its piece is given up
 */
record WriteTask(
    WritePlan plan,
    List<Integer> cells,
    long mostHeldBytes,
    URI scratch,
    Broadcast<SerializableConfiguration> conf)
    implements Serializable {

  private static final int SOURCE = 0;
  private static final int SOURCE_LENGTH = 1;
  private static final int INDEX = 2;
  private static final int KEPT = 3;
  private static final int JOINS = 4;

  private static final int ROWS_BETWEEN_MEMORY_CHECKS = 64;

  /** Returns packed {@link Piece}s. */
  Iterator<byte[]> run(Iterator<InternalRow> rows) throws IOException {
    Configuration settings = conf.value().value();
    String[] encoded = plan.encoded().fieldNames();
    List<byte[]> pieces = new ArrayList<>();
    try (Writers writers =
        new Writers(plan, settings, Output.fileSystem(new Path(scratch), settings))) {
      OpenPiece piece = null;
      while (rows.hasNext()) {
        InternalRow row = rows.next();
        UTF8String source = row.getUTF8String(encoded.length + SOURCE);
        if (piece == null || !piece.source.equals(source)) {
          if (piece != null) {
            pieces.add(Packed.pack(piece.finish()));
          }
          piece = new OpenPiece(row, encoded, writers);
        }
        piece.add(row);
      }
      if (piece != null) {
        pieces.add(Packed.pack(piece.finish()));
      }
    }
    return pieces.iterator();
  }

  private final class OpenPiece {
    private final UTF8String source;
    private final long sourceLength;
    private final long firstRow;
    private final String[] encoded;
    private final Writers writers;
    private final String name = UUID.randomUUID().toString();
    private final Tally[] tallies = cells.stream().map(Tally::new).toArray(Tally[]::new);
    private final Set<String> filled = new HashSet<>();
    private int[] unfilled;
    private @Nullable PieceWriter writer;
    private long read;
    private long indexSum;
    private long written;
    private boolean overflowed;

    OpenPiece(InternalRow first, String[] encoded, Writers writers) {
      this.source = first.getUTF8String(encoded.length + SOURCE).clone();
      this.sourceLength = first.getLong(encoded.length + SOURCE_LENGTH);
      this.firstRow = first.getLong(encoded.length + INDEX);
      this.encoded = encoded;
      this.writers = writers;
      this.unfilled = IntStream.range(0, encoded.length).toArray();
    }

    void add(InternalRow row) throws IOException {
      int control = encoded.length;
      long index = row.getLong(control + INDEX);
      read++;
      indexSum += index;
      Tally.count(tallies, row, control + JOINS);
      if (overflowed || !row.getBoolean(control + KEPT)) {
        return;
      }
      if (writer == null) {
        writer =
            writers.open(
                new Path(URI.create(source.toString())),
                sourceLength,
                new Path(new Path(scratch), name));
      }
      noteFilled(row);
      // Spark's encoder skips nulls, so this hides the other fields without copying the row.
      for (int field = control; field < row.numFields(); field++) {
        row.setNullAt(field);
      }
      writer.write(index, row);
      if (++written % ROWS_BETWEEN_MEMORY_CHECKS == 0 && writer.heldBytes() > mostHeldBytes) {
        overflowed = true;
        writer = null;
      }
    }

    private void noteFilled(InternalRow row) {
      for (int field : unfilled) {
        if (!row.isNullAt(field)) {
          filled.add(encoded[field]);
        }
      }
      if (unfilled.length + filled.size() > encoded.length) {
        unfilled = Arrays.stream(unfilled).filter(row::isNullAt).toArray();
      }
    }

    Piece finish() throws IOException {
      if (writer != null) {
        writer.finish();
      }
      return new Piece(
          source.toString(),
          firstRow,
          read,
          indexSum,
          written,
          writer == null ? null : name,
          writer == null ? 0 : writers.bytesWritten(),
          List.of(tallies),
          filled,
          overflowed);
    }
  }
}
