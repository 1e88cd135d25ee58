package io.dimjoin.load;

import static io.dimjoin.load.Tables.NAME;
import static io.dimjoin.load.Tables.facts;
import static io.dimjoin.load.Tables.key;
import static io.dimjoin.load.Tables.keys;
import static org.apache.spark.sql.functions.col;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.Dimension;
import io.dimjoin.Dimension.Read;
import io.dimjoin.DimjoinException;
import io.dimjoin.DimjoinException.Kind;
import io.dimjoin.HBaseSettings;
import io.dimjoin.hbase.ReadMethod;
import io.dimjoin.internal.hbase.CellReader;
import io.dimjoin.internal.hbase.LocalHBase;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.hadoop.hbase.client.Table;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** HBase stops in the middle of each way of reading. It takes an HBase that is not shared. */
@Tag("platforms")
class OutageTest {
  private static final int ROWS = 6_000;
  private static final Dimension DIMENSION = Dimension.of("outage", NAME);

  @Test
  void isAnErrorAndNeverAMiss() throws IOException {
    LocalHBase hbase = LocalHBase.start(Shared.folder("outage"));
    HBaseSettings settings = hbase.settings().withTimeout(Duration.ofSeconds(5));
    List<ThrowingCallable> reads = new ArrayList<>();
    try (DimensionLoader loader = Tables.loader(settings)) {
      LoadedDimension inHand;
      try (hbase;
          Table table = hbase.connection().getTable(hbase.createTable(DIMENSION.table(), "v"))) {
        table.put(keys(ROWS, 1).stream().map(key -> Tables.row(key, "v:name=" + key)).toList());
        inHand = loader.load(DIMENSION, List.of(key(1)));
        reads.add(() -> loader.load(DIMENSION, List.of(key(2))));
        reads.add(restOf(ReadMethod.GET, loader, Read.GET, keys(ROWS, 1)));
        reads.add(restOf(ReadMethod.SKIP_SCAN, loader, Read.SCAN, keys(ROWS / 2, 2)));
        reads.add(restOf(ReadMethod.SCAN, loader, Read.SCAN, keys(ROWS, 1)));
      }
      // Side by side, since each waits out the timeout.
      reads.stream()
          .map(
              read ->
                  CompletableFuture.runAsync(
                      () -> fails(read, hbase.quorum()), task -> new Thread(task).start()))
          .toList()
          .forEach(CompletableFuture::join);
      try (inHand) {
        assertThat(inHand.join(facts(List.of(key(1))), col("id")).first().getString(1))
            .isEqualTo(key(1));
      }
    }
  }

  /** Reads a first batch now, and returns the reading of the next. */
  private static ThrowingCallable restOf(
      ReadMethod method, DimensionLoader loader, Read read, List<String> wanted) {
    List<byte[]> keys = wanted.stream().map(Tables::bytes).toList();
    CellReader reader = new CellReader(loader.source(DIMENSION.withRead(read)), List.of(NAME));
    int done = reader.readSome(keys).length;
    assertThat(done).isLessThan(keys.size());
    assertThat(reader.methods()).containsExactly(method);
    return () -> {
      try (reader) {
        reader.readSome(keys.subList(done, keys.size()));
      }
    };
  }

  private static void fails(ThrowingCallable read, String quorum) {
    assertThatThrownBy(read)
        .hasMessageContainingAll(quorum, "'outage'")
        .isInstanceOfSatisfying(
            DimjoinException.class, e -> assertThat(e.kind()).isEqualTo(Kind.UNAVAILABLE));
  }
}
