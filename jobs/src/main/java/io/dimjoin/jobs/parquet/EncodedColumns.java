package io.dimjoin.jobs.parquet;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.parquet.column.ColumnWriteStore;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.hadoop.CodecFactory;
import org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.api.RecordConsumer;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.Type;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.parquet.ParquetWriteSupport;
import org.jspecify.annotations.Nullable;

/**
 * Encodes the columns that are not copied, a row group at a time.
 *
 * @param encoder Spark's own, unless the columns {@link PlainRows#suit suit} a shorter way
 */
@SuppressWarnings(
    "deprecation") // The compressor type that replaces this one is not in Parquet 1.13.
record EncodedColumns(
    @Nullable ParquetWriteSupport encoder,
    MessageType schema,
    CodecFactory.BytesCompressor compressor,
    ParquetProperties properties) {

  ColumnChunkPageWriteStore newPages(MessageType columns) {
    return new ColumnChunkPageWriteStore(
        compressor, columns, properties.getAllocator(), properties.getColumnIndexTruncateLength());
  }

  /** One row group's pages, in memory. Starting one ends the use of the one before. */
  final class RowGroup {
    // A store for each column, because copied columns may stand between them in the file.
    private final Map<String, ColumnChunkPageWriteStore> pages = new HashMap<>();
    private final ColumnWriteStore values;
    private final Consumer<InternalRow> rows;
    private @Nullable RecordConsumer consumer;

    RowGroup() {
      for (Type field : schema.getFields()) {
        pages.put(field.getName(), newPages(new MessageType(schema.getName(), field)));
      }
      values =
          properties.newColumnWriteStore(
              schema, column -> pagesOf(column.getPath()[0]).getPageWriter(column));
      if (encoder == null) {
        rows = new PlainRows(schema, values)::write;
      } else {
        consumer = new ColumnIOFactory().getColumnIO(schema).getRecordWriter(values);
        encoder.prepareForWrite(consumer);
        rows = encoder::write;
      }
    }

    void write(InternalRow row) {
      rows.accept(row);
    }

    long bytes() {
      return values.getBufferedSize();
    }

    void seal() {
      if (consumer != null) {
        consumer.flush();
      }
      values.flush();
    }

    void appendTo(ParquetFileWriter file, String column) throws IOException {
      pagesOf(column).flushToFileWriter(file);
    }

    private ColumnChunkPageWriteStore pagesOf(String column) {
      return Objects.requireNonNull(pages.get(column));
    }
  }
}
