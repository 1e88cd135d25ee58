package io.dimjoin.jobs.parquet;

import io.dimjoin.jobs.parquet.ParquetField.Placed;
import java.io.BufferedOutputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.output.CountingOutputStream;
import org.apache.parquet.CorruptStatistics;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.ColumnOrder;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.KeyValue;
import org.apache.parquet.format.OffsetIndex;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.Statistics;
import org.apache.parquet.format.TypeDefinedOrder;
import org.apache.parquet.format.Util;
import org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.io.OutputFile;
import org.apache.parquet.io.PositionOutputStream;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;

/** A Parquet file that is written one column chunk at a time, each copied or newly encoded. */
final class ParquetOutput implements Closeable {
  private static final int BUFFER_BYTES = 64 << 10;

  /** A column chunk's metadata, with the indexes that are stored at the end of the file. */
  @SuppressWarnings("ArrayRecordComponent") // Chunks are never compared.
  record Chunk(
      ColumnMetaData metadata,
      byte @Nullable [] columnIndex,
      @Nullable OffsetIndex offsetIndex,
      byte @Nullable [] bloomFilter) {

    /** Reads what describes a source's chunk, and drops bounds that the output would misstate. */
    static Chunk read(ParquetInput in, ThriftFooter footer, RowGroup group, Placed leaf)
        throws IOException {
      ColumnChunk chunk = group.columns.get(leaf.firstChunk());
      ColumnMetaData metadata = chunk.meta_data.deepCopy();
      byte[] columnIndex =
          chunk.isSetColumn_index_offset()
              ? in.bytes(chunk.column_index_offset, chunk.column_index_length)
              : null;
      OffsetIndex offsetIndex =
          chunk.isSetOffset_index_offset()
              ? in.parse(chunk.offset_index_offset, Util::readOffsetIndex)
              : null;
      byte[] bloomFilter = null;
      if (metadata.bloom_filter_offset > 0) {
        int bits = in.parse(metadata.bloom_filter_offset, Util::readBloomFilterHeader).numBytes;
        bloomFilter =
            in.bytes(
                metadata.bloom_filter_offset,
                (int) (in.position() - metadata.bloom_filter_offset) + bits);
      }
      Chunk read = new Chunk(metadata, columnIndex, offsetIndex, bloomFilter);
      List<ColumnOrder> orders = footer.metadata().column_orders;
      // Readers distrust the bounds of some old writers by their names, which the output lacks.
      boolean wrongBounds =
          metadata.isSetStatistics()
              && !metadata.statistics.isSetMin_value()
              && CorruptStatistics.shouldIgnoreStatistics(
                  footer.createdBy(), new ParquetMetadataConverter().getPrimitive(metadata.type));
      return wrongBounds || (orders != null && !orders.get(leaf.firstChunk()).isSetTYPE_ORDER())
          ? read.withoutBounds()
          : read;
    }

    Chunk withoutBounds() {
      Statistics old = metadata.statistics;
      metadata.setStatistics(
          old != null && old.isSetNull_count()
              ? new Statistics().setNull_count(old.null_count)
              : null);
      return new Chunk(metadata, null, offsetIndex, bloomFilter);
    }
  }

  private record Group(long rows, List<Chunk> chunks) {}

  private final CountingOutputStream out;
  private final List<Group> groups = new ArrayList<>();

  ParquetOutput(OutputStream file) throws IOException {
    this.out = new CountingOutputStream(new BufferedOutputStream(file, BUFFER_BYTES));
    out.write(ThriftFooter.MAGIC);
  }

  long length() {
    return out.getByteCount();
  }

  /** Appends a chunk's pages byte for byte. */
  Chunk copy(Chunk chunk, ParquetInput from) throws IOException {
    long start = ParquetInput.start(chunk.metadata());
    moveToEnd(chunk);
    from.copy(start, chunk.metadata().total_compressed_size, out);
    return chunk;
  }

  /** Appends a chunk of a file that is in memory, and leaves the given chunk as it is. */
  Chunk copy(Chunk chunk, byte[] file) throws IOException {
    OffsetIndex offsets = chunk.offsetIndex();
    Chunk own =
        new Chunk(
            chunk.metadata().deepCopy(),
            chunk.columnIndex(),
            offsets == null ? null : offsets.deepCopy(),
            chunk.bloomFilter());
    moveToEnd(own);
    out.write(
        file,
        (int) ParquetInput.start(chunk.metadata()),
        (int) own.metadata().total_compressed_size);
    return own;
  }

  private void moveToEnd(Chunk chunk) {
    ColumnMetaData metadata = chunk.metadata();
    long start = ParquetInput.start(metadata);
    long shift = length() - start;
    if (start == metadata.data_page_offset) {
      metadata.unsetDictionary_page_offset();
    } else {
      metadata.dictionary_page_offset += shift;
    }
    metadata.data_page_offset += shift;
    metadata.unsetIndex_page_offset();
    if (chunk.offsetIndex() != null) {
      chunk.offsetIndex().page_locations.forEach(page -> page.offset += shift);
    }
  }

  /**
   * Appends encoded pages, and returns a chunk for each leaf. Parquet hands its pages only to its
   * own file writer, so one writes them into this file, and its footer gives their metadata.
   */
  List<Chunk> append(MessageType columns, long rows, ColumnChunkPageWriteStore pages)
      throws IOException {
    PagesOnly stream = new PagesOnly();
    ParquetFileWriter writer =
        new ParquetFileWriter(
            stream,
            columns,
            ParquetFileWriter.Mode.CREATE,
            /* rowGroupSize= */ 0,
            /* maxPaddingSize= */ 0,
            ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH,
            ParquetProperties.DEFAULT_STATISTICS_TRUNCATE_LENGTH,
            ParquetProperties.DEFAULT_PAGE_WRITE_CHECKSUM_ENABLED);
    writer.start();
    stream.rest.reset();
    stream.target = out;
    writer.startBlock(rows);
    pages.flushToFileWriter(writer);
    writer.endBlock();
    stream.target = stream.rest;
    writer.end(Map.of());

    byte[] rest = stream.rest.toByteArray();
    int footerEnd = rest.length - ThriftFooter.TRAILER_BYTES;
    ThriftFooter footer =
        ThriftFooter.parse(
            Arrays.copyOfRange(rest, footerEnd - ThriftFooter.length(rest), footerEnd));
    List<Chunk> chunks = new ArrayList<>();
    for (ColumnChunk chunk : footer.metadata().row_groups.get(0).columns) {
      int columnIndex = (int) (chunk.column_index_offset - length());
      int offsetIndex = (int) (chunk.offset_index_offset - length());
      chunks.add(
          new Chunk(
              chunk.meta_data,
              chunk.isSetColumn_index_offset()
                  ? Arrays.copyOfRange(rest, columnIndex, columnIndex + chunk.column_index_length)
                  : null,
              chunk.isSetOffset_index_offset()
                  ? Util.readOffsetIndex(
                      new ByteArrayInputStream(rest, offsetIndex, chunk.offset_index_length))
                  : null,
              null));
    }
    return chunks;
  }

  /** The chunks must be those appended since the last row group, in the schema's order. */
  void endRowGroup(long rows, List<Chunk> chunks) {
    groups.add(new Group(rows, chunks));
  }

  /** Writes the indexes and the footer, and closes the file. */
  void finish(ParquetField schema, Map<String, String> keys, String createdBy) throws IOException {
    ThriftFooter footer = ThriftFooter.of(schema);
    FileMetaData metadata = footer.metadata().setCreated_by(createdBy);
    keys.forEach(
        (key, value) -> metadata.addToKey_value_metadata(new KeyValue(key).setValue(value)));
    List<Placed> leaves = Placed.root(schema).leaves();
    leaves.forEach(
        leaf -> metadata.addToColumn_orders(ColumnOrder.TYPE_ORDER(new TypeDefinedOrder())));
    List<Chunk> chunks = new ArrayList<>();
    List<ColumnChunk> entries = new ArrayList<>();
    for (Group group : groups) {
      RowGroup entry = new RowGroup(new ArrayList<>(), 0, group.rows());
      entry.setFile_offset(ParquetInput.start(group.chunks().get(0).metadata()));
      for (int leaf = 0; leaf < leaves.size(); leaf++) {
        ColumnMetaData column =
            group.chunks().get(leaf).metadata().setPath_in_schema(leaves.get(leaf).path());
        column.unsetBloom_filter_offset();
        entry.addToColumns(new ColumnChunk(ParquetInput.start(column)).setMeta_data(column));
        entry.total_byte_size += column.total_uncompressed_size;
        entry.setTotal_compressed_size(entry.total_compressed_size + column.total_compressed_size);
      }
      metadata.addToRow_groups(entry);
      metadata.num_rows += group.rows();
      chunks.addAll(group.chunks());
      entries.addAll(entry.columns);
    }
    writeIndexes(chunks, entries);
    byte[] bytes = footer.bytes();
    out.write(bytes);
    BytesUtils.writeIntLittleEndian(out, bytes.length);
    out.write(ThriftFooter.MAGIC);
    out.close();
  }

  /** Indexes of one kind are stored together, so that a reader can fetch them at once. */
  private void writeIndexes(List<Chunk> chunks, List<ColumnChunk> entries) throws IOException {
    for (int i = 0; i < chunks.size(); i++) {
      byte[] filter = chunks.get(i).bloomFilter();
      if (filter != null) {
        entries.get(i).meta_data.setBloom_filter_offset(length());
        out.write(filter);
      }
    }
    for (int i = 0; i < chunks.size(); i++) {
      byte[] index = chunks.get(i).columnIndex();
      if (index != null) {
        entries.get(i).setColumn_index_offset(length()).setColumn_index_length(index.length);
        out.write(index);
      }
    }
    for (int i = 0; i < chunks.size(); i++) {
      OffsetIndex index = chunks.get(i).offsetIndex();
      if (index != null) {
        long start = length();
        Util.writeOffsetIndex(index, out);
        entries
            .get(i)
            .setOffset_index_offset(start)
            .setOffset_index_length((int) (length() - start));
      }
    }
  }

  @Override
  public void close() throws IOException {
    out.close();
  }

  /** Sends a file writer's pages to this file, and all else that it writes to memory. */
  private final class PagesOnly extends PositionOutputStream implements OutputFile {
    private final ByteArrayOutputStream rest = new ByteArrayOutputStream();
    private OutputStream target = rest;

    @Override
    public long getPos() {
      return length() + rest.size();
    }

    @Override
    public void write(int value) throws IOException {
      target.write(value);
    }

    @Override
    public void write(byte[] bytes, int offset, int count) throws IOException {
      target.write(bytes, offset, count);
    }

    @Override
    public PositionOutputStream create(long blockSizeHint) {
      return this;
    }

    @Override
    public PositionOutputStream createOrOverwrite(long blockSizeHint) {
      return this;
    }

    @Override
    public boolean supportsBlockSize() {
      return false;
    }

    @Override
    public long defaultBlockSize() {
      return 0;
    }
  }
}
