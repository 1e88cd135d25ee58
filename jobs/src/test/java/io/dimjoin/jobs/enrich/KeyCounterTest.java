package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.dimjoin.internal.SparkInternals;
import java.util.stream.IntStream;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KeyCounterTest {
  /** The sets hold every key, every second one, and every thousandth one. */
  private static final int[] EVERY = {1, 2, 1_000};

  private static KeyCounter count(IntStream keys) {
    KeyCounter counter = new KeyCounter(EVERY.length);
    keys.forEach(
        key -> {
          long hash = KeyCounter.hash(UTF8String.fromString("u" + key));
          if (counter.wants(hash, 0)) {
            counter.add(hash, set -> key % EVERY[set] == 0);
          }
        });
    return SparkInternals.unpack(SparkInternals.pack(counter), KeyCounter.class);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1_000, 2_000, 30_000, 1_000_000})
  void smallSetsAreExactLargeOnesCloseAndTheSplitDoesNotMatter(int keys) {
    KeyCounter whole = count(IntStream.range(0, 2 * keys).map(row -> row % keys));
    KeyCounter merged = new KeyCounter(EVERY.length);
    for (int part = 0; part < 5; part++) {
      merged.addAll(count(IntStream.range(part * keys / 6, (part + 2) * keys / 6)));
    }

    for (int set = 0; set < EVERY.length; set++) {
      long exact = keys / EVERY[set];
      assertThat(merged.count(set)).isEqualTo(whole.count(set));
      assertThat(whole.count(set))
          .isCloseTo(exact, withinPercentage(exact < KeyCounter.KEPT ? 0 : 10));
    }
  }
}
