package io.dimjoin.jobs.parquet;

import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.Type;
import org.apache.parquet.schema.Types;

/**
 * An output file whose row groups follow a source file's: each has the source's own columns, and
 * newly encoded ones beside them.
 */
final class SplicedFile {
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

  /** A row group of the source, and the index of its first row. */
  record SourceGroup(BlockMetaData block, long first) {
    long end() {
      return first + block.getRowCount();
    }
  }

  /** The source's part of one row group. */
  interface OwnColumns {
    /** Appends a source column as the output's, which differs at most in its name. */
    void appendTo(ParquetFileWriter file, String source, Type target) throws IOException;
  }

  private final WritePlan plan;
  private final SourceInput source;
  private final ParquetFileReader reader;
  private final EncodedColumns encoded;
  private final Map<String, String> sparkKeys;
  private final MessageType schema;
  private final ParquetFileWriter file;
  private final TreeMap<Long, BlockMetaData> groupsByFirstRow = new TreeMap<>();

  /**
   * @param sparkKeys the footer keys that Spark would write for the output's schema
   */
  SplicedFile(
      WritePlan plan,
      SourceInput source,
      OpenFile target,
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
    this.file = target.start(schema);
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

  /** Hands over the source's row group that holds a row. No group is handed over twice. */
  SourceGroup take(long index) {
    Map.Entry<Long, BlockMetaData> group = groupsByFirstRow.floorEntry(index);
    if (group == null || index >= group.getKey() + group.getValue().getRowCount()) {
      throw outOfStep("row " + index + " is in no row group that is still to come");
    }
    groupsByFirstRow.remove(group.getKey());
    return new SourceGroup(group.getValue(), group.getKey());
  }

  EncodedColumns.RowGroup newPages() {
    return encoded.new RowGroup();
  }

  void appendWhole(SourceGroup group, EncodedColumns.RowGroup pages) throws IOException {
    append(
        group.block().getRowCount(),
        pages,
        new CopiedGroup(reader, group.block(), plan.copied().values(), source.newStream()));
  }

  /**
   * @param kept by position in the row group
   */
  void appendSome(SourceGroup group, BitSet kept, EncodedColumns.RowGroup pages)
      throws IOException {
    append(kept.cardinality(), pages, new KeptRows(reader, group.block(), kept, encoded));
  }

  private void append(long rows, EncodedColumns.RowGroup pages, OwnColumns own) throws IOException {
    pages.seal();
    file.startBlock(rows);
    for (Type field : schema.getFields()) {
      String from = plan.copied().get(field.getName());
      if (from == null) {
        pages.appendTo(file, field.getName());
      } else {
        own.appendTo(file, from, field);
      }
    }
    file.endBlock();
  }

  void finish() throws IOException {
    // The source's keys say how to read its dates, so they stay unless we have encoded every date.
    Map<String, String> keys =
        new HashMap<>(
            plan.setsCalendar() ? sparkKeys : reader.getFileMetaData().getKeyValueMetaData());
    keys.keySet().removeAll(EMBEDDED_SCHEMAS);
    keys.replace(Calendar.SPARK_SCHEMA, sparkKeys.get(Calendar.SPARK_SCHEMA));
    file.end(keys);
    reader.close();
  }

  IllegalStateException outOfStep(String what) {
    return new IllegalStateException("The join is out of step with " + source + ": " + what);
  }
}
