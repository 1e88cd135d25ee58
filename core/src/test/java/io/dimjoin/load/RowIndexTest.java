package io.dimjoin.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.ByteString;
import io.dimjoin.DimensionColumn;
import io.dimjoin.internal.packed.PackedEntries;
import io.dimjoin.internal.source.RowLayout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.jupiter.api.Test;

class RowIndexTest {
  private static final StructType SCHEMA =
      RowLayout.schema(List.of(DimensionColumn.of("name", "v:name")));

  private final Random random = new Random(6069);
  private final UnsafeProjection toUnsafe = UnsafeProjection.create(SCHEMA);

  /**
   * Blocks are empty, tiny or many pages long. Keys are prefixes of each other, and end in zeros.
   */
  @Test
  void agreesWithAHashMap() {
    for (int round = 0; round < 40; round++) {
      Map<ByteString, String> model = new HashMap<>();
      byte[][] blocks = new byte[round][];
      for (int block = 0; block < blocks.length; block++) {
        blocks[block] = block(random.nextBoolean() ? random.nextInt(3) : 300, model);
      }
      RowIndex index = new RowIndex(blocks, model.size(), SCHEMA.size());
      model.forEach((key, name) -> assertThat(name(index, key.toBytes())).isEqualTo(name));
      byte[][] probes = Stream.generate(this::key).limit(2_000).toArray(byte[][]::new);
      long[] together = index.findAll(probes);
      for (int probe = 0; probe < probes.length; probe++) {
        byte[] key = probes[probe];
        assertThat(name(index, key)).isEqualTo(model.get(ByteString.copyOf(key)));
        assertThat(together[probe]).isEqualTo(index.find(key));
      }
    }
  }

  private byte[] block(int rows, Map<ByteString, String> model) {
    PackedEntries block = new PackedEntries();
    for (int i = 0; i < rows; i++) {
      byte[] key = key();
      String name = "x".repeat(random.nextInt(200) == 0 ? 50_000 : 1) + model.size();
      if (model.putIfAbsent(ByteString.copyOf(key), name) == null) {
        UnsafeRow row =
            toUnsafe.apply(
                new GenericInternalRow(
                    new Object[] {key, null, null, UTF8String.fromString(name)}));
        block.add(row.getBytes());
      }
    }
    return block.take();
  }

  private byte[] key() {
    byte[] key = new byte[1 + random.nextInt(14)];
    for (int i = 0; i < key.length; i++) {
      key[i] = (byte) -random.nextInt(2);
    }
    return key;
  }

  private static String name(RowIndex index, byte[] key) {
    long spot = index.find(key);
    return spot == RowIndex.NONE
        ? null
        : PackedEntries.row(index.block(spot), RowIndex.position(spot), SCHEMA.size())
            .getString(RowLayout.FIRST_CELL);
  }
}
