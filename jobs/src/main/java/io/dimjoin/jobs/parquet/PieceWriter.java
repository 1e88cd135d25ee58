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

  /** Completes the file. */
  void finish() throws IOException;
}
