package io.dimjoin.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.testing.TextRows;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Under ANSI mode, a key that cannot be computed fails a query only if its row reaches the join.
 */
class FailingKeysTest {
  private static SparkSession spark;

  @BeforeAll
  static void define() {
    spark = Plans.session();
    spark.conf().set("spark.sql.ansi.enabled", true);
    String table = TextRows.table("\\x00\\x00\\x00\\x02 name=two");
    spark
        .read()
        .format("dimjoin")
        .option("table", table)
        .option("columns", "id = :key int binary, name = v:name")
        .load()
        .createOrReplaceTempView("d");
    spark
        .sql("select id n, if(id = 3, 'abc', string(id)) k from range(1, 4)")
        .localCheckpoint()
        .createOrReplaceTempView("f");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      (select *, sum(n) over (order by n) s from f) where s < 4 | int(k)
      (select *, rank() over (order by n) r from f) where r < 3 | int(k) + int(k) - int(k)
      f order by n limit 2                                      | int(k)
      f order by n limit 2                                      | int(n) + 0 * int(6 / (3 - n))
      (select k, first(n) m from f group by k) where m < 3      | int(k)
      """)
  void aDroppedRowDoesNotFail(String from, String key) {
    Dataset<Row> query =
        spark.sql(
            "select k, name from (select * from %s) x left join d on d.id = %s"
                .formatted(from, key));
    assertThat(TextRows.lines(query)).containsExactly("1|null", "2|two");
    assertThat(Plans.text(query)).contains("HBaseLookup");
    assertThat(Plans.metric(query, "keys read late")).isZero();
  }

  @Test
  void aJoinedRowDoes() {
    assertThatThrownBy(spark.sql("select name from f left join d on d.id = int(k)")::collectAsList)
        .hasMessageContaining("CAST_INVALID_INPUT");
  }
}
