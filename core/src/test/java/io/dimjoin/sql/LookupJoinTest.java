package io.dimjoin.sql;

import static io.dimjoin.testing.TextRows.lines;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.testing.Counters;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.ui.SQLAppStatusStore;
import org.apache.spark.sql.execution.ui.SQLExecutionUIData;
import org.apache.spark.sql.execution.ui.SQLPlanMetric;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LookupJoinTest {
  private static final String JOIN = "select id, score from fact left join dim on id = row_key";
  private static final List<String> JOINED = List.of("k1|1", "k1|1", "k2|2", "null|null", "x|null");
  private static final AtomicInteger CALLS = new AtomicInteger();

  private static String table;
  private static SparkSession base;

  private SparkSession spark;
  private Counters hbase;

  @BeforeAll
  static void makeTable() {
    table =
        TextRows.table(
            Stream.concat(
                    Stream.of("bad score=seven"),
                    IntStream.range(0, 300).mapToObj(i -> "k%d score=%d".formatted(i, i)))
                .toList());
    base = Plans.session();
    base.sql(
        "create temporary view dim using dimjoin options (table '%s', columns 'score = v:score int')"
            .formatted(table));
    base.sql("select explode(array('k1', 'k1', 'k2', 'x', null)) as id")
        .localCheckpoint()
        .createOrReplaceTempView("fact");
  }

  @BeforeEach
  void start() {
    spark = SparkInternals.copy(base);
    hbase = Counters.start(table);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        JOIN,
        "select score from dim join fact on id = row_key",
        "select score from dim right join fact on id = row_key",
        "select id from fact semi join dim on id = row_key",
        "select id from fact anti join dim on id = row_key",
        "select id from fact where not exists (select 1 from dim where id = row_key)",
        "select id from fact where id = 'y' or id in (select row_key from dim)",
        "select score from dim where row_key in (select id from fact)",
        "select (select sum(score) from fact join dim on id = row_key)",
        "select /*+ broadcast(dim) */ score from fact join dim on id = row_key",
        "select score from fact join dim on hbase_bytes(id) = binary(row_key)"
      })
  void readsEachKeyOnce(String query) {
    assertThat(lines(spark.sql(query))).isNotEmpty();
    assertThat(hbase.reads()).isEqualTo(3);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "select * from fact full join dim on id = row_key",
        "select * from dim left join fact on id = row_key",
        "select * from (select * from fact where rand() < 0.5) join dim on id = row_key",
        "select * from range(9) join dim on id = row_key",
        "select * from fact join dim on id = upper(row_key)",
        "select * from fact join (select * from dim limit 5) on id = row_key",
        "select * from fact where id not in (select row_key from dim)",
        "select /*+ merge(dim) */ * from fact join dim on id = row_key"
      })
  void leavesToSpark(String query) {
    assertThat(Plans.text(spark.sql(query))).contains("HBase keys: all").doesNotContain("Lookup");
  }

  @Test
  void aLimitSparesTheOtherKeys() {
    String facts = "(select 'k' || id as id from range(0, 300, 1, 2))";

    assertThat(lines(spark.sql(JOIN.replace("fact", facts) + " limit 2")))
        .containsExactly("k0|0", "k1|1");
    assertThat(hbase.reads()).isEqualTo(2 * 2);
  }

  @Test
  void canBeTurnedOff() {
    spark.conf().set("spark.dimjoin.lookup.enabled", false);

    assertThat(Plans.text(spark.sql(JOIN))).doesNotContain("Lookup");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "formatted", "extended", "cost"})
  void explainRunsNothing(String mode) {
    String failing = "(select string(raise_error(id)) as id from fact)";

    assertThat(
            spark.sql("explain " + mode + " " + JOIN.replace("fact", failing)).first().getString(0))
        .contains("BroadcastHashJoin", "HBaseLookup");
    assertThat(hbase.reads()).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void theUiShowsKeysAskedForAndFound(boolean adaptive) throws TimeoutException {
    spark.conf().set("spark.sql.adaptive.enabled", adaptive);
    assertThat(lines(spark.sql(JOIN))).isEqualTo(JOINED);
    spark.sparkContext().listenerBus().waitUntilEmpty();

    SQLAppStatusStore ui = spark.sharedState().statusStore();
    SQLExecutionUIData last =
        SparkInternals.list(SQLExecutionUIData.class, ui, "executionsList").stream()
            .filter(query -> query.physicalPlanDescription().contains("HBaseLookup"))
            .reduce((earlier, later) -> later)
            .orElseThrow();
    var values = ui.executionMetrics(last.executionId());
    assertThat(
            SparkInternals.list(SQLPlanMetric.class, last, "metrics").stream()
                .map(metric -> metric.name() + ": " + values.get(metric.accumulatorId())))
        .contains("keys asked for: Some(3)", "keys found: Some(2)");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void shufflesRowsThatAreTooLargeToBroadcast(boolean adaptive) {
    spark.conf().set("spark.sql.adaptive.enabled", adaptive);
    spark.conf().set("spark.dimjoin.broadcast.max-size", "10");
    Dataset<Row> query = spark.sql(JOIN);

    assertThat(lines(query)).isEqualTo(JOINED);
    assertThat(Plans.metric(query, "size shuffled")).isPositive();
    assertThat(Plans.metric(query, "keys read late")).isZero();
    assertThat(hbase.reads()).isEqualTo(3);
  }

  @Test
  void aKeyThatArrivesAfterTheKeysWereCollectedIsNoMiss() {
    spark
        .udf()
        .register("changing", (Long unused) -> "k" + CALLS.incrementAndGet(), DataTypes.StringType);
    Dataset<Row> query =
        spark.sql(JOIN.replace("fact", "(select changing(id) as id from range(1))"));

    assertThat(lines(query)).singleElement().asString().matches("k(\\d+)\\|\\1");
    assertThat(Plans.metric(query, "keys read late")).isEqualTo(1);
  }

  @Test
  void aBadCellFailsOnlyAJoinThatUsesIt() {
    String bad = JOIN.replace("fact", "(select explode(array('bad', 'k1')) as id)");

    assertThatThrownBy(() -> lines(spark.sql(bad))).hasMessageContainingAll(table, "bad", "seven");
    assertThat(lines(spark.sql(bad.replace("id, score", "row_key")))).containsExactly("bad", "k1");
  }

  @Test
  void feedsCachesAndWrites() {
    String folder = Shared.folder("joined").resolve("out").toString();
    spark.sql(JOIN).write().parquet(folder);
    spark.sql("create table lookup_join_result using parquet as " + JOIN);
    Dataset<Row> cached = spark.sql(JOIN).cache();

    assertThat(lines(spark.read().parquet(folder))).isEqualTo(JOINED);
    assertThat(lines(spark.table("lookup_join_result"))).isEqualTo(JOINED);
    assertThat(lines(cached)).isEqualTo(JOINED);
    assertThat(lines(cached.where("score = 2"))).containsExactly("k2|2");
    assertThat(hbase.reads()).isEqualTo(3 * 3);
    cached.unpersist();
  }
}
