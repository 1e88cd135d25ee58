package io.dimjoin.jobs.parquet;

import io.dimjoin.jobs.parquet.SplicedFile.SourceGroup;
import java.io.IOException;
import java.util.BitSet;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/**
 * Writes the rows that a job keeps. Their new columns arrive with them; their own are taken from
 * the source by their indexes, once a row group is over.
 */
final class ThinningWriter implements PieceWriter {
  private record Filling(SourceGroup source, BitSet kept, EncodedColumns.RowGroup pages) {}

  private final SplicedFile file;
  private @Nullable Filling filling;

  ThinningWriter(SplicedFile file) {
    this.file = file;
  }

  @Override
  public void write(long index, InternalRow row) throws IOException {
    if (filling != null && index >= filling.source().end()) {
      endGroup();
    }
    if (filling == null) {
      filling = new Filling(file.take(index), new BitSet(), file.newPages());
    }
    int position = Math.toIntExact(index - filling.source().first());
    if (position < filling.kept().length()) {
      throw file.outOfStep("row " + index + " came twice, or after a later one");
    }
    filling.kept().set(position);
    filling.pages().write(row);
  }

  private void endGroup() throws IOException {
    if (filling != null) {
      file.appendSome(filling.source(), filling.kept(), filling.pages());
      filling = null;
    }
  }

  @Override
  public long heldBytes() {
    return filling == null ? 0 : filling.pages().bytes();
  }

  @Override
  public void finish() throws IOException {
    endGroup();
    file.finish();
  }
}
