package io.dimjoin.bench;

import static org.apache.spark.sql.types.DataTypes.BooleanType;
import static org.apache.spark.sql.types.DataTypes.DoubleType;
import static org.apache.spark.sql.types.DataTypes.IntegerType;
import static org.apache.spark.sql.types.DataTypes.LongType;
import static org.apache.spark.sql.types.DataTypes.StringType;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;

/** Makes events: a device's four identifiers, a time, and attributes of many kinds. */
final class FactRows {
  private static final StructType IDENTITY =
      StructType.fromDDL(
          "tmp_id string, uuid string, eguan_id string, device_id string, event_time bigint");

  private final List<Attribute> attributes = new ArrayList<>();

  /** A column whose values are drawn evenly from a pool, which may hold nulls. */
  private record Attribute(String name, DataType type, List<Object> pool) {}

  FactRows(int columns) {
    add("channel_id", StringType, DimensionTable.CHANNELS, 0, DimensionTable::channelKey);
    add("event_type", StringType, 30, 0, i -> "event_" + i);
    add("page", StringType, 20_000, 0, i -> "/item/" + Devices.hex(i, 50, 10));
    add("os", StringType, 8, 0, i -> "android " + i);
    add("duration", IntegerType, 60_000, 0, i -> i);
    add("amount", DoubleType, 5000, 0.9, i -> i / 100.0);
    add("debug_state", IntegerType, 2, 0, i -> i);
    int fixed = IDENTITY.size() + attributes.size();
    for (int column = 0; column < columns - fixed; column++) {
      addNumbered(column);
    }
  }

  private void addNumbered(int column) {
    IntFunction<Object> text = i -> Devices.hex(i, 100 + column, 6 + i % 12);
    switch (column % 13) {
      case 0 -> add("str_" + column, StringType, 5, 0, text);
      case 1 -> add("str_" + column, StringType, 50, 0, text);
      case 2 -> add("str_" + column, StringType, 500, 0, text);
      case 3 -> add("str_" + column, StringType, 5000, 0.3, text);
      case 4 -> add("str_" + column, StringType, 20, 0.9, text);
      case 5 -> add("str_" + column, StringType, 200, 0.5, text);
      case 6 -> add("num_" + column, IntegerType, 10, 0, i -> i);
      case 7 -> add("num_" + column, IntegerType, 1000, 0, i -> i);
      case 8 -> add("num_" + column, IntegerType, 100, 0.5, i -> i);
      case 9 -> add("num_" + column, LongType, 50, 0, i -> (long) i);
      case 10 -> add("num_" + column, LongType, 30_000, 0, i -> i * 7919L);
      case 11 -> add("real_" + column, DoubleType, 10_000, 0, i -> i / 100.0);
      default -> add("flag_" + column, BooleanType, 2, 0, i -> i == 1);
    }
  }

  private void add(
      String name, DataType type, int distinct, double nullShare, IntFunction<Object> values) {
    List<Object> pool = new ArrayList<>();
    for (int i = 0; i < distinct / (1 - nullShare); i++) {
      Object value = i < distinct ? values.apply(i) : null;
      pool.add(value instanceof String text ? UTF8String.fromString(text) : value);
    }
    attributes.add(new Attribute(name, type, pool));
  }

  StructType schema() {
    StructType schema = IDENTITY;
    for (Attribute attribute : attributes) {
      schema = schema.add(attribute.name(), attribute.type());
    }
    return schema;
  }

  InternalRow row(int device, String key, long time, SplittableRandom random) {
    Object[] values = new Object[IDENTITY.size() + attributes.size()];
    int column = 0;
    values[column++] = UTF8String.fromString(key);
    values[column++] = UTF8String.fromString(Devices.hex(device, 3, 32));
    values[column++] = UTF8String.fromString(Devices.hex(device, 4, 16));
    values[column++] = UTF8String.fromString(Devices.hex(device, 5, 16));
    values[column++] = time;
    for (Attribute attribute : attributes) {
      values[column++] = attribute.pool().get(random.nextInt(attribute.pool().size()));
    }
    return new GenericInternalRow(values);
  }
}
