package io.dimjoin.jobs.parquet;

import io.dimjoin.jobs.parquet.SplicedFile.SourceGroup;
import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/**
 * Copies a source file's row groups byte for byte and sets newly encoded columns beside them. Only
 * position ties the two together, and Parquet checks nothing, so every row's index is checked here.
 */
final class SpliceWriter implements PieceWriter {
  private record Filling(SourceGroup source, EncodedColumns.RowGroup pages) {}

  private final SplicedFile file;
  private @Nullable Filling filling;
  private long expected;

  SpliceWriter(SplicedFile file) {
    this.file = file;
  }

  @Override
  public void write(long index, InternalRow row) throws IOException {
    if (filling == null) {
      filling = new Filling(file.take(index), file.newPages());
      expected = filling.source().first();
    }
    if (index != expected) {
      throw file.outOfStep("row " + index + " came in place of row " + expected);
    }
    filling.pages().write(row);
    if (++expected == filling.source().end()) {
      file.appendWhole(filling.source(), filling.pages());
      filling = null;
    }
  }

  @Override
  public long heldBytes() {
    return filling == null ? 0 : filling.pages().bytes();
  }

  @Override
  public void finish() throws IOException {
    if (filling != null) {
      throw file.outOfStep("the rows ended before row " + expected);
    }
    file.finish();
  }
}
