package io.dimjoin.internal.hbase;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.jspecify.annotations.Nullable;

/** Hive's arrays, maps and structs within one run of text. One bad part makes the whole bad. */
final class DelimitedValues {
  private DelimitedValues() {}

  static ValueDecoder array(byte separator, ValueDecoder item) {
    return (bytes, offset, length) -> {
      List<@Nullable Object> items = new ArrayList<>();
      int end = offset + length;
      for (int from = offset; length > 0 && from <= end; ) {
        int to = find(separator, bytes, from, end);
        items.add(item.decode(bytes, from, to - from));
        from = to + 1;
      }
      return new GenericArrayData(items.toArray());
    };
  }

  static ValueDecoder map(byte separator, byte keySeparator, ValueDecoder key, ValueDecoder value) {
    return (bytes, offset, length) -> {
      MapBuilder map = new MapBuilder();
      int end = offset + length;
      for (int from = offset; length > 0 && from <= end; ) {
        int to = find(separator, bytes, from, end);
        int keyEnd = find(keySeparator, bytes, from, to);
        map.put(
            key.decode(bytes, from, keyEnd - from),
            keyEnd == to ? null : value.decode(bytes, keyEnd + 1, to - keyEnd - 1));
        from = to + 1;
      }
      return map.build();
    };
  }

  /** Missing parts are null. */
  static ValueDecoder struct(byte separator, List<ValueDecoder> fields) {
    return (bytes, offset, length) -> {
      @Nullable Object[] parts = new Object[fields.size()];
      int end = offset + length;
      for (int i = 0, from = offset; from <= end; i++) {
        if (i == parts.length) {
          throw new BadValueException("at most " + parts.length + " parts");
        }
        int to = find(separator, bytes, from, end);
        parts[i] = fields.get(i).decode(bytes, from, to - from);
        from = to + 1;
      }
      return new GenericInternalRow(parts);
    };
  }

  private static int find(byte separator, byte[] bytes, int from, int end) {
    int at = from;
    while (at < end && bytes[at] != separator) {
      at++;
    }
    return at;
  }
}
