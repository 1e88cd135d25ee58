package io.dimjoin.internal.hbase;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.util.ArrayBasedMapData;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.jspecify.annotations.Nullable;

/** Collects one Catalyst map, whose keys must be distinct and not null. */
final class MapBuilder {
  private final List<Object> keys = new ArrayList<>();
  private final List<@Nullable Object> values = new ArrayList<>();
  private final Map<Object, Integer> positions = new HashMap<>();

  /**
   * @throws BadValueException for a null key, or a repeated one, whose value is then null: neither
   *     is right
   */
  void put(@Nullable Object key, @Nullable Object value) {
    if (key == null) {
      throw new BadValueException("a map key that is not null or empty");
    }
    Object identity = key instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : key;
    Integer earlier = positions.putIfAbsent(identity, keys.size());
    if (earlier != null) {
      values.set(earlier, null);
      throw new BadValueException("each map key once");
    }
    putDistinct(key, value);
  }

  /** Saves the hashing where the caller knows that no key repeats. */
  void putDistinct(Object key, @Nullable Object value) {
    keys.add(key);
    values.add(value);
  }

  MapData build() {
    return new ArrayBasedMapData(
        new GenericArrayData(keys.toArray()), new GenericArrayData(values.toArray()));
  }
}
