package io.dimjoin.jobs.parquet;

import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;

/** Writes one output file from rows of one source file. */
public interface PieceWriter {
  /**
   * @param index the row's place in the source file
   * @param row the plan's encoded columns; any fields after them must be null
   */
  void write(long index, InternalRow row) throws IOException;

  /** Bytes held in memory that the writer is not free to write out yet. */
  default long heldBytes() {
    return 0;
  }

  /** Completes the file. */
  void finish() throws IOException;
}
