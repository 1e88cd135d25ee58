package io.dimjoin.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.internal.packed.DistinctKeys;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class DistinctKeysTest {
  /** A set that seemed full while it was empty would be sent off after every few keys. */
  @Test
  void anEmptiedSetOfShortKeysCountsAsEmptyAndNumbersFromZero() {
    DistinctKeys keys = new DistinctKeys();
    for (int round = 0; round < 2; round++) {
      for (int key = 0; key < 200_000; key++) {
        int number = keys.add(ByteBuffer.allocate(Long.BYTES).putLong(key / 2 + round).array());
        assertThat(number).isEqualTo(key / 2);
      }
      assertThat(keys.take()).hasSize(100_000 * (Integer.BYTES + Long.BYTES));
      assertThat(keys.bytes()).isZero();
    }
  }
}
