package io.dimjoin.jobs.iceberg;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.IcebergTables;
import io.dimjoin.testing.Shared;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** For other tables, run with {@code -Dseed=FIRST -Dtables=COUNT}. */
class RandomTablesTest {
  static LongStream seeds() {
    return LongStream.range(0, Long.getLong("tables", 1))
        .map(table -> Long.getLong("seed", 1) + table);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void icebergsReaderSeesTheRowsOfThePlainJoin(long seed) {
    IcebergTables.newName();
    Set<String> seen = new TreeSet<>();
    RandomTables.check(Shared.spark(), "ice", Shared.folder("random"), seed, 2, seen);
    assertThat(seen).containsAnyOf("splice", "rewrite");
  }
}
