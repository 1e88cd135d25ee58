package io.dimjoin.jobs.parquet;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.flatbuffers.FlatBufferBuilder;
import io.dimjoin.jobs.parquet.FileLayout.OutputColumn;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.flatbuf.KeyValue;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.Schema;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.parquet.format.FieldRepetitionType;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.spark.sql.types.DecimalType;
import org.jspecify.annotations.Nullable;

/**
 * Changes the footer keys of Arrow and pandas to the output's columns. They hold what Parquet's
 * types cannot say, such as zones, durations and categories. Readers ignore an Arrow schema that
 * does not have exactly the file's columns.
 */
final class ArrowMetadata {
  private static final String ARROW = "ARROW:schema";
  private static final String PANDAS = "pandas";
  private static final ObjectMapper JSON = new ObjectMapper();

  // Slots of FlatBuffers tables, as in Arrow's Message.fbs and Schema.fbs.
  private static final int MESSAGE_HEADER = 2;
  private static final int SCHEMA_FIELDS = 1;
  private static final int FIELD_TYPE = 3;
  private static final int FIELD_SLOTS = 7;

  private ArrowMetadata() {}

  /**
   * A key that cannot be parsed is removed: no reader could use it, and it may hide new columns.
   */
  static void update(
      Map<String, String> keys,
      ParquetField source,
      ParquetField output,
      List<OutputColumn> columns) {
    keys.computeIfPresent(PANDAS, (key, json) -> pandas(json, source, columns));
    keys.computeIfPresent(
        ARROW,
        (key, encoded) -> {
          try {
            return arrow(Base64.getMimeDecoder().decode(encoded), source, output, columns);
          } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            return null;
          }
        });
  }

  /** Keeps the entries of unchanged columns and of the index. pandas needs none for the others. */
  private static @Nullable String pandas(
      String json, ParquetField source, List<OutputColumn> columns) {
    JsonNode root;
    try {
      root = JSON.readTree(json);
    } catch (IOException e) {
      return null;
    }
    if (!(root.path("columns") instanceof ArrayNode entries)
        || !(root.path("index_columns") instanceof ArrayNode index)) {
      return null;
    }
    Map<String, OutputColumn> bySourceName = new HashMap<>();
    columns.stream()
        .filter(column -> column.source() >= 0)
        .forEach(column -> bySourceName.put(source.children().get(column.source()).name(), column));
    Set<String> indexed = new HashSet<>();
    for (int i = index.size() - 1; i >= 0; i--) {
      // Any other entry describes a range, which pandas uses only if the number of rows fits.
      if (index.get(i).isTextual()) {
        OutputColumn column = bySourceName.get(index.get(i).asText());
        if (column == null) {
          index.remove(i);
        } else {
          indexed.add(column.spark().name());
          index.set(i, index.textNode(column.spark().name()));
        }
      }
    }
    for (int i = entries.size() - 1; i >= 0; i--) {
      JsonNode entry = entries.get(i);
      String stored = entry.path(entry.has("field_name") ? "field_name" : "name").asText();
      OutputColumn column = bySourceName.get(stored);
      if (column == null || !(column.isUnchanged() || indexed.contains(column.spark().name()))) {
        entries.remove(i);
      } else if (!stored.equals(column.spark().name())) {
        ((ObjectNode) entry)
            .put("name", column.spark().name())
            .put("field_name", column.spark().name());
      }
    }
    return root.toString();
  }

  /**
   * Spark's Arrow library fails on types that are newer than itself. So the old message is put into
   * the new one as bytes, and each unchanged field points to its old type there.
   */
  private static @Nullable String arrow(
      byte[] framed, ParquetField source, ParquetField output, List<OutputColumn> columns) {
    // Since Arrow 0.15, a marker of -1 comes before the message's length.
    int start = ByteBuffer.wrap(framed).getInt() == -1 ? 8 : 4;
    ByteBuffer old =
        ByteBuffer.wrap(Arrays.copyOfRange(framed, start, framed.length))
            .order(ByteOrder.LITTLE_ENDIAN);
    int fields =
        follow(
            old, slot(old, follow(old, slot(old, follow(old, 0), MESSAGE_HEADER)), SCHEMA_FIELDS));
    if (old.getInt(fields) != source.children().size()) {
      return null;
    }
    FlatBufferBuilder builder = new FlatBufferBuilder();
    builder.prep(Long.BYTES, old.capacity());
    for (int i = old.capacity() - 1; i >= 0; i--) {
      builder.putByte(old.get(i));
    }
    // A builder counts offsets from the end of its buffer.
    int oldStart = builder.offset();
    int[] offsets = new int[columns.size()];
    for (int i = 0; i < offsets.length; i++) {
      OutputColumn column = columns.get(i);
      if (!column.isUnchanged()) {
        offsets[i] = field(output.children().get(i)).getField(builder);
        continue;
      }
      int field = follow(old, fields + Integer.BYTES * (1 + column.source()));
      int name = builder.createString(column.spark().name());
      builder.startTable(FIELD_SLOTS);
      builder.addOffset(0, name, 0);
      for (int slot = 1; slot < FIELD_SLOTS; slot++) {
        int at = slot(old, field, slot);
        if (at > 0 && slot < FIELD_TYPE) {
          builder.addByte(slot, old.get(at), 0);
        } else if (at > 0) {
          builder.addOffset(slot, oldStart - follow(old, at), 0);
        }
      }
      offsets[i] = builder.endTable();
    }
    Message message = Message.getRootAsMessage(old);
    Schema schema = (Schema) message.header(new Schema());
    List<Integer> pairs = new ArrayList<>();
    for (int i = 0; i < schema.customMetadataLength(); i++) {
      var pair = schema.customMetadata(i);
      String value =
          PANDAS.equals(pair.key()) ? pandas(pair.value(), source, columns) : pair.value();
      if (value != null) {
        pairs.add(
            KeyValue.createKeyValue(
                builder, builder.createString(pair.key()), builder.createString(value)));
      }
    }
    int header =
        Schema.createSchema(
            builder,
            schema.endianness(),
            Schema.createFieldsVector(builder, offsets),
            Schema.createCustomMetadataVector(
                builder, pairs.stream().mapToInt(Integer::intValue).toArray()),
            0);
    builder.finish(
        Message.createMessage(builder, message.version(), MessageHeader.Schema, header, 0, 0));
    byte[] bytes = builder.sizedByteArray();
    ByteBuffer frame = ByteBuffer.allocate(8 + bytes.length).order(ByteOrder.LITTLE_ENDIAN);
    return Base64.getEncoder()
        .encodeToString(frame.putInt(-1).putInt(bytes.length).put(bytes).array());
  }

  /** The position of a table's slot, or -1 if it is not set. */
  private static int slot(ByteBuffer buffer, int table, int slot) {
    int directory = table - buffer.getInt(table);
    int entry = Short.BYTES * (2 + slot);
    int offset = entry < buffer.getShort(directory) ? buffer.getShort(directory + entry) : 0;
    return offset == 0 ? -1 : table + offset;
  }

  private static int follow(ByteBuffer buffer, int reference) {
    return reference + buffer.getInt(reference);
  }

  /** The field that Arrow's readers make of a Parquet field when the footer says no more. */
  private static Field field(ParquetField field) {
    return field.isRepeated()
        ? new Field(
            field.name(), FieldType.notNullable(new ArrowType.List()), List.of(value(field)))
        : value(field);
  }

  private static Field value(ParquetField field) {
    ArrowType type = new ArrowType.Struct();
    List<Field> children;
    if (field.isList()) {
      type = new ArrowType.List();
      ParquetField repeated = field.children().get(0);
      children =
          List.of(field.isTwoLevelList() ? value(repeated) : field(repeated.children().get(0)));
    } else if (field.isMap()) {
      type = new ArrowType.Map(false);
      children = List.of(value(field.children().get(0)));
    } else {
      type = field.isLeaf() ? leafType(field) : type;
      children = field.children().stream().map(ArrowMetadata::field).toList();
    }
    return new Field(
        field.name(),
        new FieldType(field.element().repetition_type == FieldRepetitionType.OPTIONAL, type, null),
        children);
  }

  private static ArrowType leafType(ParquetField field) {
    PrimitiveType leaf = field.primitive();
    LogicalTypeAnnotation logical = leaf.getLogicalTypeAnnotation();
    int bits = leaf.getPrimitiveTypeName() == PrimitiveType.PrimitiveTypeName.INT32 ? 32 : 64;
    if (logical instanceof LogicalTypeAnnotation.IntLogicalTypeAnnotation whole) {
      return new ArrowType.Int(whole.getBitWidth(), whole.isSigned());
    } else if (logical instanceof LogicalTypeAnnotation.DecimalLogicalTypeAnnotation decimal) {
      return new ArrowType.Decimal(
          decimal.getPrecision(),
          decimal.getScale(),
          decimal.getPrecision() > DecimalType.MAX_PRECISION() ? 256 : 128);
    } else if (logical instanceof LogicalTypeAnnotation.TimestampLogicalTypeAnnotation stamp) {
      return new ArrowType.Timestamp(unit(stamp.getUnit()), stamp.isAdjustedToUTC() ? "UTC" : null);
    } else if (logical instanceof LogicalTypeAnnotation.TimeLogicalTypeAnnotation time) {
      return new ArrowType.Time(unit(time.getUnit()), bits);
    } else if (logical instanceof LogicalTypeAnnotation.DateLogicalTypeAnnotation) {
      return new ArrowType.Date(DateUnit.DAY);
    } else if (logical instanceof LogicalTypeAnnotation.StringLogicalTypeAnnotation) {
      return new ArrowType.Utf8();
    } else if (SparkTypes.newerName(field).equals("FLOAT16")) {
      return new ArrowType.FloatingPoint(FloatingPointPrecision.HALF);
    }
    return switch (leaf.getPrimitiveTypeName()) {
      case BOOLEAN -> new ArrowType.Bool();
      case INT32, INT64 -> new ArrowType.Int(bits, true);
      case INT96 -> new ArrowType.Timestamp(TimeUnit.NANOSECOND, null);
      case FLOAT -> new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
      case DOUBLE -> new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
      case BINARY -> new ArrowType.Binary();
      case FIXED_LEN_BYTE_ARRAY -> new ArrowType.FixedSizeBinary(leaf.getTypeLength());
    };
  }

  private static TimeUnit unit(LogicalTypeAnnotation.TimeUnit unit) {
    return switch (unit) {
      case MILLIS -> TimeUnit.MILLISECOND;
      case MICROS -> TimeUnit.MICROSECOND;
      case NANOS -> TimeUnit.NANOSECOND;
    };
  }
}
