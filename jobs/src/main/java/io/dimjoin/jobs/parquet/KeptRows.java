package io.dimjoin.jobs.parquet;

import java.io.IOException;
import java.util.BitSet;
import java.util.List;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.ColumnReader;
import org.apache.parquet.column.ColumnWriteStore;
import org.apache.parquet.column.ColumnWriter;
import org.apache.parquet.column.impl.ColumnReadStoreImpl;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.example.DummyRecordConverter;
import org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.io.ParquetDecodingException;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type;

/**
 * Some rows of a source row group, encoded again a column at a time in their own Parquet types. As
 * Spark rows, a wide table's columns would be copied at every step of the join.
 *
 * @param kept by position in the row group
 */
record KeptRows(ParquetFileReader reader, BlockMetaData group, BitSet kept, EncodedColumns encoding)
    implements SplicedFile.OwnColumns {
  @Override
  public void appendTo(ParquetFileWriter file, String source, Type target) throws IOException {
    MessageType from =
        new MessageType("source", reader.getFileMetaData().getSchema().getType(source));
    MessageType to = new MessageType("target", target);
    reader.setRequestedSchema(from);
    PageReadStore stored = reader.readRowGroup(reader.getRowGroups().indexOf(group));
    var readers =
        new ColumnReadStoreImpl(
            stored,
            new DummyRecordConverter(from).getRootConverter(),
            from,
            reader.getFileMetaData().getCreatedBy());
    ColumnChunkPageWriteStore pages = encoding.newPages(to);
    ColumnWriteStore writers = encoding.properties().newColumnWriteStore(to, pages);
    List<ColumnDescriptor> sources = from.getColumns();
    List<ColumnDescriptor> targets = to.getColumns();
    Leaf[] leaves = new Leaf[sources.size()];
    for (int i = 0; i < leaves.length; i++) {
      ColumnDescriptor column = sources.get(i);
      leaves[i] =
          new Leaf(
              readers.getColumnReader(column),
              writers.getColumnWriter(targets.get(i)),
              stored.getPageReader(column).getTotalValueCount());
    }
    for (int row = 0, end = kept.length(); row < end; row++) {
      boolean keep = kept.get(row);
      for (Leaf leaf : leaves) {
        leaf.passRow(keep);
      }
      if (keep) {
        writers.endRecord();
      }
    }
    writers.flush();
    pages.flushToFileWriter(file);
    writers.close();
  }

  private static final class Leaf {
    private final ColumnReader from;
    private final ColumnWriter to;
    private final PrimitiveTypeName type;
    private final int present;
    private long left;

    Leaf(ColumnReader from, ColumnWriter to, long values) {
      this.from = from;
      this.to = to;
      this.type = from.getDescriptor().getPrimitiveType().getPrimitiveTypeName();
      this.present = from.getDescriptor().getMaxDefinitionLevel();
      this.left = values;
    }

    /** A row's values run up to the next one whose repetition level is 0. */
    void passRow(boolean keep) {
      if (left == 0) {
        throw new ParquetDecodingException(
            from.getDescriptor() + " has fewer rows than its row group");
      }
      do {
        int definition = from.getCurrentDefinitionLevel();
        if (keep) {
          write(from.getCurrentRepetitionLevel(), definition);
        } else if (definition == present) {
          from.skip();
        }
        from.consume();
      } while (--left > 0 && from.getCurrentRepetitionLevel() != 0);
    }

    private void write(int repetition, int definition) {
      if (definition < present) {
        to.writeNull(repetition, definition);
        return;
      }
      switch (type) {
        case BOOLEAN -> to.write(from.getBoolean(), repetition, definition);
        case INT32 -> to.write(from.getInteger(), repetition, definition);
        case INT64 -> to.write(from.getLong(), repetition, definition);
        case FLOAT -> to.write(from.getFloat(), repetition, definition);
        case DOUBLE -> to.write(from.getDouble(), repetition, definition);
        case BINARY, FIXED_LEN_BYTE_ARRAY, INT96 ->
            to.write(from.getBinary(), repetition, definition);
      }
    }
  }
}
