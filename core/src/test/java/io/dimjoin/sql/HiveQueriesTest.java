package io.dimjoin.sql;

import static io.dimjoin.testing.TextRows.lines;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.testing.Counters;
import io.dimjoin.testing.HiveOnHBase;
import io.dimjoin.testing.TextRows;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A Hive fact table joined to a Hive table over HBase, in the words that Hive's users have. */
class HiveQueriesTest {
  private static final String KEY = "1a16d393e7042213384f994394b763d37121d7";
  private static final String DAY = " where a.app_id = '6069' and a.day = '20180303'";
  private static final String ONE_KEY = DAY + " and a.tmp_id = '" + KEY + "' limit 100";
  private static final String WHOLE_TABLE =
      """
      select a.tmp_id, a.uuid, a.eguan_id, a.device_id, b.row_key, b.value.int_20
      from tmp.ods_app_hour a left outer join app_uuid_info_test b on a.tmp_id = b.row_key""";
  private static final String LISTED_KEYS =
      """
      select a.tmp_id, a.uuid, a.eguan_id, a.device_id, b.row_key, b.int_20
      from tmp.ods_app_hour a left outer join
        (select row_key, value.int_20 as int_20 from app_uuid_info_test where row_key in ('01', '02')) b on a.tmp_id = b.row_key""";

  private static SparkSession spark;
  private static String table;

  /** The first day has the one key, {@code 01}, {@code 1} and {@code k0} to {@code k23}. */
  @BeforeAll
  static void makeTables() {
    List<String> rows =
        new ArrayList<>(List.of(KEY + " int_20=7", "01 int_20=padded", "1 int_20=bare"));
    for (int i = 0; i < 500; i++) {
      rows.add("k%d int_20=%d other=x".formatted(i, i));
    }
    table = TextRows.table(rows);
    spark = Plans.session();
    HiveOnHBase.create(
        spark,
        "hive_queries",
        "app_uuid_info_test",
        "row_key string, value map<string,string>",
        ":key,v:",
        Map.of("hbase.table.name", table));
    spark.sql("use hive_queries");
    spark.sql("create database if not exists tmp");
    spark.sql("drop table if exists tmp.ods_app_hour");
    spark.sql(
        """
        create table tmp.ods_app_hour (tmp_id string, uuid string, eguan_id string, device_id string)
        partitioned by (app_id string, day string, hour string) stored as parquet""");
    spark.sql(
        """
        insert into tmp.ods_app_hour partition (app_id = '6069', day, hour)
        select explode(array('%s', '01', '1', 'k' || id)), 'u', 'e', 'd', string(20180303 + id div 24), lpad(id %% 24, 2, '0')
        from range(0, 26, 1, 1)"""
            .formatted(KEY));
  }

  @AfterAll
  static void dropFacts() {
    spark.sql("drop table tmp.ods_app_hour");
  }

  private static Dataset<Row> sql(boolean adaptive, String query) {
    spark.conf().set("spark.sql.adaptive.enabled", adaptive);
    return spark.sql(query);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void oneKeyReadsOneRow(boolean adaptive) {
    Counters hbase = Counters.start(table);
    Dataset<Row> query = sql(adaptive, WHOLE_TABLE + ONE_KEY);

    assertThat(lines(query)).hasSize(24).containsOnly(KEY + "|u|e|d|" + KEY + "|7");
    assertThat(Plans.text(query)).contains("BroadcastHashJoin", "cells: [:key, v:int_20]");
    assertThat(Plans.metric(query, "number of partitions read")).isEqualTo(24);
    assertThat(hbase.reads()).isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aKeyOutsideTheListReadsNoRow(boolean adaptive) {
    Counters hbase = Counters.start(table);
    Dataset<Row> query = sql(adaptive, LISTED_KEYS + ONE_KEY);

    assertThat(Plans.text(query)).contains("BroadcastHashJoin");
    assertThat(lines(query)).hasSize(24).containsOnly(KEY + "|u|e|d|null|null");
    assertThat(Plans.metric(query, "number of partitions read")).isEqualTo(24);
    assertThat(hbase.reads()).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aDayReadsItsDistinctKeysAndShufflesNothing(boolean adaptive) {
    Counters hbase = Counters.start(table);
    Dataset<Row> query = sql(adaptive, WHOLE_TABLE + DAY);

    assertThat(lines(query))
        .hasSize(96)
        .contains("k23|u|e|d|k23|23")
        .noneMatch(row -> row.contains("null"));
    assertThat(Plans.text(query))
        .contains("BroadcastHashJoin")
        .doesNotContainPattern("(?<!Broadcast)Exchange");
    assertThat(hbase.reads()).isEqualTo(27);
    assertThat(hbase.filtered()).isZero();
  }

  @Test
  void unquotedKeysAreNumbersAsForAnyTable() {
    String unquoted = LISTED_KEYS.replace("('01', '02')", "(01,02)") + DAY + " and a.hour = '00'";
    spark
        .sql(
            "select * from values ('01', map('int_20', 'padded')), ('1', map('int_20', 'bare')), ('k0', null) t(row_key, value)")
        .createOrReplaceTempView("any_table");
    List<String> queries = List.of(unquoted, unquoted.replace("app_uuid_info_test", "any_table"));

    for (String query : queries) {
      assertThat(lines(spark.sql(query))).contains("01|u|e|d|null|null", "1|u|e|d|1|bare");
    }
    spark.conf().set("spark.sql.ansi.enabled", true);
    try {
      for (String query : queries) {
        assertThatThrownBy(() -> lines(spark.sql(query)))
            .hasMessageContaining("CAST_INVALID_INPUT");
      }
    } finally {
      spark.conf().unset("spark.sql.ansi.enabled");
    }
  }
}
