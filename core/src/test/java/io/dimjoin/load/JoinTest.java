package io.dimjoin.load;

import static io.dimjoin.load.Tables.NAME;
import static io.dimjoin.load.Tables.facts;
import static io.dimjoin.load.Tables.key;
import static io.dimjoin.load.Tables.keys;
import static io.dimjoin.load.Tables.row;
import static org.apache.spark.sql.functions.col;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.testing.Counters;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.reflect.ClassTag;

/** The join and the map, below the size limit and above it. */
class JoinTest {
  private static final String TABLE = "joined";
  private static final int ROWS = 5_000;
  private static Dimension dimension;

  @BeforeAll
  static void fill() throws IOException {
    dimension = Tables.numbered(TABLE, ROWS, i -> "x".repeat(1000) + i, key(2_000));
    Tables.put(TABLE, List.of(row("good", "w:score=12"), row("bad", "w:score=12.9")));
  }

  /** The same rows, for the tests that do not count HBase's reads. */
  private static DimensionLoader inMemory(long maxBroadcastBytes) {
    return MemorySource.loader(
        IntStream.range(0, ROWS)
            .boxed()
            .collect(Collectors.toMap(Tables::key, i -> Map.of("name", "x".repeat(1000) + i))),
        maxBroadcastBytes);
  }

  private static DimensionLoader ofOneMegabyte() {
    return new DimensionLoader(Shared.spark(), Shared.hbase().settings(), 1 << 20);
  }

  private static Dataset<Row> manyFacts() {
    return Shared.spark()
        .range(0, 8_000, 1, 3)
        .selectExpr(
            "id as n", "if(id % 97 = 0, null, concat('k', lpad(id * 7 % 6000, 6, '0'))) id");
  }

  /** Returns the executed plan. */
  private static String assertIsThePlainJoin(LoadedDimension loaded) {
    Dataset<Row> whole =
        Shared.spark()
            .range(ROWS)
            .selectExpr("concat('k', lpad(id, 6, '0')) k", "concat(repeat('x', 1000), id) name");
    Dataset<Row> plain = manyFacts().join(whole, col("id").equalTo(col("k")), "left").drop("k");
    Dataset<Row> joined = loaded.join(manyFacts(), col("id"));
    assertThat(joined.columns()).containsExactly("n", "id", "name");
    assertThat(sorted(joined)).isEqualTo(sorted(plain));
    return joined.queryExecution().executedPlan().toString();
  }

  private static List<String> sorted(Dataset<Row> rows) {
    return rows.collectAsList().stream().map(Row::toString).sorted().toList();
  }

  @Test
  void broadcastsAndNeverShufflesTheFacts() {
    try (DimensionLoader loader = Tables.loader();
        LoadedDimension loaded = loader.load(dimension, manyFacts().select("id"))) {
      Counters counters = Counters.start(TABLE);
      assertThat(assertIsThePlainJoin(loaded))
          .contains("BroadcastHashJoin", "BuildRight")
          .doesNotContainPattern("\\bExchange|ShuffleQueryStage");
      // So a slow HBase cannot use up spark.sql.broadcastTimeout.
      assertThat(counters.reads()).isZero();
    }
  }

  @Test
  void tooManyRowsShuffleAndAreReadOnce(@TempDir Path staging) {
    try (DimensionLoader loader = ofOneMegabyte();
        LoadedDimension loaded = loader.load(dimension, manyFacts().select("id"))) {
      Counters counters = Counters.start(TABLE);
      assertThatThrownBy(loaded::broadcast)
          .hasMessageContainingAll("'joined'", "too many to broadcast");
      assertThat(assertIsThePlainJoin(loaded)).contains("SortMergeJoin");
      loaded.stage(new org.apache.hadoop.fs.Path(staging.toUri()));
      assertThat(staging).isNotEmptyDirectory();
      assertThat(assertIsThePlainJoin(loaded)).contains("SortMergeJoin");
      assertThat(counters.reads()).isZero();
    }
  }

  @Test
  void tooManyRowsNeverReachTheDriver() throws TimeoutException {
    SparkContext context = Shared.spark().sparkContext();
    AtomicLong resultBytes = new AtomicLong();
    SparkListener listener =
        new SparkListener() {
          @Override
          public void onTaskEnd(SparkListenerTaskEnd task) {
            resultBytes.addAndGet(task.taskMetrics().resultSize());
          }
        };
    context.listenerBus().waitUntilEmpty();
    context.addSparkListener(listener);
    try (DimensionLoader loader = inMemory(1 << 20);
        LoadedDimension loaded = loader.load(dimension, keys(ROWS, 1))) {
      context.listenerBus().waitUntilEmpty();
      assertThat(loaded.stats().bytes()).isGreaterThan(5_000_000);
      assertThat(resultBytes).hasValueBetween(1, 100_000);
    } finally {
      context.removeSparkListener(listener);
    }
  }

  @Test
  void aBadCellFailsOnlyWhereAFactMeetsIt() {
    Dimension scores =
        Dimension.of(TABLE, DimensionColumn.of("score", "w:score").withType(DataTypes.IntegerType));
    List<String> both = List.of("good", "bad");
    try (DimensionLoader loader = Tables.loader();
        LoadedDimension strict = loader.load(scores, both);
        LoadedDimension lenient =
            loader.load(scores.withOnBadCell(Dimension.OnBadCell.AS_NULL), both)) {
      assertThat(sorted(strict.join(facts(List.of("good")), col("id"))))
          .containsExactly("[good,12]");
      assertThatThrownBy(() -> strict.join(facts(both), col("id")).collectAsList())
          .satisfies(
              e ->
                  assertThat(DimjoinException.behind(e).orElseThrow())
                      .hasMessageContainingAll(TABLE, "'bad'", "score", "12.9"));
      assertThatThrownBy(() -> strict.broadcast().value().get("bad")).hasMessageContaining("12.9");
      assertThat(sorted(lenient.join(facts(both), col("id"))))
          .containsExactly("[bad,null]", "[good,12]");
      assertThat(lenient.broadcast().value().get("bad").get("score")).isNull();
    }
  }

  @Test
  void aColumnThatTheFactsHaveIsRefused() {
    try (DimensionLoader loader = inMemory(Long.MAX_VALUE);
        LoadedDimension loaded = loader.load(Dimension.of(TABLE, NAME), List.of("good"))) {
      assertThatThrownBy(() -> loaded.join(facts(List.of("good")).toDF("NAME"), col("NAME")))
          .hasMessageContaining("both have a column 'name'");
    }
  }

  @Test
  void theMapSurvivesBothSerializers() {
    try (DimensionLoader loader = inMemory(Long.MAX_VALUE);
        LoadedDimension loaded = loader.load(dimension, keys(3_000, 2))) {
      DimensionMap map = loaded.broadcast().value();
      assertThat(map.get(key(0))).isNotNull();
      SparkConf conf = new SparkConf(false);
      ClassTag<DimensionMap> tag = ClassTag.apply(DimensionMap.class);
      for (Serializer kind : List.of(new JavaSerializer(conf), new KryoSerializer(conf))) {
        SerializerInstance serializer = kind.newInstance();
        DimensionMap copy = serializer.deserialize(serializer.serialize(map, tag), tag);
        assertThat(copy.size()).isEqualTo(ROWS / 2);
        assertThat(copy.get(key(4_998)).getString("name")).endsWith("x4998");
        assertThat(copy.get(key(5_002))).isNull();
      }
    }
  }
}
