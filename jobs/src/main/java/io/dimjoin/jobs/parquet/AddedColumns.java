package io.dimjoin.jobs.parquet;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.parquet.column.ColumnWriteStore;
import org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.api.RecordConsumer;
import org.apache.parquet.schema.MessageType;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * The new columns of one row group, encoded in memory. Making one ends the use of the one before.
 */
final class AddedColumns {
  private final MessageType schema;
  // A store for each column, because the facts' columns may stand between them in the file.
  private final Map<String, ColumnChunkPageWriteStore> pages = new HashMap<>();
  private final ColumnWriteStore values;
  private final Consumer<InternalRow> rows;
  private @Nullable RecordConsumer consumer;

  AddedColumns(StructType columns, PageEncoder encoder, PageEncoder.SparkEncoder spark) {
    this.schema = spark.schema();
    schema
        .getFields()
        .forEach(
            field -> pages.put(field.getName(), encoder.newPages(new MessageType("added", field))));
    values =
        encoder.newWriters(schema, column -> pagesOf(column.getPath()[0]).getPageWriter(column));
    if (PlainRows.suit(columns)) {
      rows = new PlainRows(schema, values)::write;
    } else {
      consumer = new ColumnIOFactory().getColumnIO(schema).getRecordWriter(values);
      spark.support().prepareForWrite(consumer);
      rows = spark.support()::write;
    }
  }

  void write(InternalRow row) {
    rows.accept(row);
  }

  long bytes() {
    return values.getBufferedSize();
  }

  void endRows() {
    if (consumer != null) {
      consumer.flush();
    }
    values.flush();
  }

  List<ParquetOutput.Chunk> appendTo(ParquetOutput file, String column, long rowCount)
      throws IOException {
    return file.append(new MessageType("added", schema.getType(column)), rowCount, pagesOf(column));
  }

  private ColumnChunkPageWriteStore pagesOf(String column) {
    return Objects.requireNonNull(pages.get(column));
  }
}
