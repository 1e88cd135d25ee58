package io.dimjoin.jobs.parquet;

import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.io.OutputFile;
import org.apache.parquet.io.SeekableInputStream;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.Type;
import org.apache.parquet.schema.Types;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/**
 * Copies a source file's row groups byte for byte and sets newly encoded columns beside them. Only
 * position ties the two together, and Parquet checks nothing, so every row's index is checked here.
 * Where the plan drops rows, {@link KeptRows} stands in for the copying.
 */
final class SpliceWriter implements PieceWriter {
  /** Other libraries' copies of the schema, which would hide the new columns. */
  private static final Set<String> EMBEDDED_SCHEMAS =
      Set.of(
          "parquet.avro.schema",
          "avro.schema",
          "ARROW:schema",
          "pandas",
          "iceberg.schema",
          "parquet.proto.class",
          "parquet.proto.descriptor",
          "thrift.class",
          "thrift.descriptor",
          "pig.schema",
          "writer.model.name");

  private final WritePlan plan;
  private final SourceInput source;
  private final ParquetFileReader reader;
  private final EncodedColumns encoded;
  private final Map<String, String> sparkKeys;
  private final MessageType schema;
  private final List<ColumnDescriptor> columns;
  private final ParquetFileWriter file;
  private final TreeMap<Long, BlockMetaData> groupsByFirstRow = new TreeMap<>();

  private @Nullable Filling filling;
  private long expected;

  private record Filling(
      BlockMetaData source, long first, EncodedColumns.RowGroup pages, BitSet kept) {
    long end() {
      return first + source.getRowCount();
    }
  }

  /**
   * @param sparkKeys the footer keys that Spark would write for the output's schema
   */
  SpliceWriter(
      WritePlan plan,
      SourceInput source,
      OutputFile target,
      EncodedColumns encoded,
      Map<String, String> sparkKeys)
      throws IOException {
    this.plan = plan;
    this.source = source;
    this.reader = Footers.open(source);
    this.encoded = encoded;
    this.sparkKeys = sparkKeys;
    long first = 0;
    for (BlockMetaData group : reader.getRowGroups()) {
      if (group.getRowCount() > 0) {
        groupsByFirstRow.put(first, group);
      }
      first += group.getRowCount();
    }
    this.schema = schema(reader.getFileMetaData().getSchema());
    this.columns = schema.getColumns();
    this.file =
        new ParquetFileWriter(
            target,
            schema,
            ParquetFileWriter.Mode.CREATE,
            0,
            0,
            ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH,
            ParquetProperties.DEFAULT_STATISTICS_TRUNCATE_LENGTH,
            ParquetProperties.DEFAULT_PAGE_WRITE_CHECKSUM_ENABLED);
    file.start();
  }

  /** Copied columns keep their exact Parquet types: the bytes mean nothing under any other. */
  private MessageType schema(MessageType original) {
    List<Type> fields = new ArrayList<>();
    for (String name : plan.output().fieldNames()) {
      String from = plan.copied().get(name);
      fields.add(
          from == null ? encoded.schema().getType(name) : named(original.getType(from), name));
    }
    return new MessageType(original.getName(), fields);
  }

  private static Type named(Type type, String name) {
    if (type.getName().equals(name)) {
      return type;
    }
    if (type instanceof GroupType group) {
      return Types.buildGroup(type.getRepetition())
          .as(type.getLogicalTypeAnnotation())
          .addFields(group.getFields().toArray(Type[]::new))
          .named(name);
    }
    PrimitiveType primitive = type.asPrimitiveType();
    return Types.primitive(primitive.getPrimitiveTypeName(), type.getRepetition())
        .length(primitive.getTypeLength())
        .as(type.getLogicalTypeAnnotation())
        .columnOrder(primitive.columnOrder())
        .named(name);
  }

  @Override
  public void write(long index, InternalRow row) throws IOException {
    if (filling != null && plan.dropsRows() && index >= filling.end()) {
      writeGroup(filling);
    }
    Filling group = filling != null ? filling : start(index);
    if (plan.dropsRows() ? index < expected : index != expected) {
      throw outOfStep("row " + index + " came in place of row " + expected);
    }
    if (plan.dropsRows()) {
      group.kept().set(Math.toIntExact(index - group.first()));
    }
    group.pages().write(row);
    expected = index + 1;
    filling = group;
    if (expected == group.end()) {
      writeGroup(group);
    }
  }

  private Filling start(long index) {
    Map.Entry<Long, BlockMetaData> group = groupsByFirstRow.floorEntry(index);
    long reach = group != null && plan.dropsRows() ? group.getValue().getRowCount() : 1;
    if (group == null || index >= group.getKey() + reach) {
      throw outOfStep("row " + index + " starts no row group");
    }
    groupsByFirstRow.remove(group.getKey());
    expected = group.getKey();
    return new Filling(group.getValue(), group.getKey(), encoded.new RowGroup(), new BitSet());
  }

  @Override
  public long heldBytes() {
    return filling == null ? 0 : filling.pages().bytes();
  }

  private void writeGroup(Filling group) throws IOException {
    group.pages().seal();
    if (plan.dropsRows()) {
      writeKept(group);
    } else {
      writeWhole(group.source(), group.pages());
    }
    filling = null;
  }

  private void writeKept(Filling group) throws IOException {
    KeptRows rows = new KeptRows(reader, group.source(), group.kept(), encoded);
    file.startBlock(group.kept().cardinality());
    for (Type field : schema.getFields()) {
      String from = plan.copied().get(field.getName());
      if (from == null) {
        group.pages().appendTo(file, field.getName());
      } else {
        rows.appendTo(file, from, field);
      }
    }
    file.endBlock();
  }

  private void writeWhole(BlockMetaData group, EncodedColumns.RowGroup pages) throws IOException {
    Iterator<CopiedChunk> chunks = copiedChunks(group).iterator();
    SeekableInputStream from = source.newStream();
    file.startBlock(group.getRowCount());
    String lastEncoded = null;
    for (ColumnDescriptor column : columns) {
      String field = column.getPath()[0];
      if (plan.copied().containsKey(field)) {
        chunks.next().appendTo(file, column, from);
      } else if (!field.equals(lastEncoded)) {
        pages.appendTo(file, field);
        lastEncoded = field;
      }
    }
    file.endBlock();
  }

  /** Reads all indexes before any chunk is copied, since they lie together at the file's end. */
  private List<CopiedChunk> copiedChunks(BlockMetaData group) throws IOException {
    Map<ColumnPath, ColumnChunkMetaData> byPath = new HashMap<>();
    group.getColumns().forEach(chunk -> byPath.put(chunk.getPath(), chunk));
    List<CopiedChunk> chunks = new ArrayList<>();
    for (ColumnDescriptor column : columns) {
      String[] path = column.getPath().clone();
      String from = plan.copied().get(path[0]);
      if (from != null) {
        path[0] = from;
        chunks.add(
            CopiedChunk.read(reader, Objects.requireNonNull(byPath.get(ColumnPath.get(path)))));
      }
    }
    return chunks;
  }

  @Override
  public void finish() throws IOException {
    if (filling != null && plan.dropsRows()) {
      writeGroup(filling);
    } else if (filling != null) {
      throw outOfStep("the rows ended before row " + expected);
    }
    // The source's keys say how to read its dates, so they stay unless we have encoded every date.
    Map<String, String> keys =
        new HashMap<>(
            plan.setsCalendar() ? sparkKeys : reader.getFileMetaData().getKeyValueMetaData());
    keys.keySet().removeAll(EMBEDDED_SCHEMAS);
    keys.replace(Calendar.SPARK_SCHEMA, sparkKeys.get(Calendar.SPARK_SCHEMA));
    file.end(keys);
    reader.close();
  }

  private IllegalStateException outOfStep(String what) {
    return new IllegalStateException("The join is out of step with " + source + ": " + what);
  }
}
