package io.dimjoin.jobs.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.HiveOnHBase;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.TextRows;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class SqlCommandTest {
  private static final String JOIN =
      "select tmp_id, score from fact left join device on tmp_id = row_key order by 1";

  private static final Sandbox box = new Sandbox();

  @BeforeAll
  static void makeJob() {
    String table = TextRows.table("u1 city=Harbin score=7", "u2 city=Xian", "bad score=seven");
    HiveOnHBase.create(
        box.spark,
        "sql_command",
        "devices",
        "k string, value map<string,string>",
        ":key,v:",
        Map.of("hbase.table.name", table));
    HiveOnHBase.create(
        box.spark,
        "sql_command",
        "unlisted",
        "k string, city string",
        ":key,v:city",
        Map.of("hbase.table.name", table));
    box.spark.sql(
        "create table sql_command.visits (id string, day string) using parquet partitioned by (day)");
    box.spark.sql("insert into sql_command.visits values ('u1', '20180303'), ('u2', '20180304')");
    box.addFacts(
        "app_id=0069/day=20180303/hour=01", "select * from values ('u1'), ('u3') t(tmp_id)");
    box.addFacts("app_id=0069/day=20180304/hour=01", "select 'u2' as tmp_id, 5 as added");
    box.job(
        """
        dimensions {
          device { table = %1$s, columns { city = "v:city", score { cell = "v:score", type = int } } }
          from_hive { hive-table = sql_command.devices, on-bad-cell = as-null }
          dated { table = "absent_"${day}, columns.city = "v:city" }
          gone.hive-table = sql_command.gone
        }
        joins = [{ dimension = device, key = tmp_id, select = [city] }]
        """
            .formatted(table));
  }

  private static List<String> json(String... arguments) {
    String[] all = ArrayUtils.addAll(arguments, "--format", "json");
    return box.dimjoin("sql", all).exits(0).out().replace('"', '\'').lines().toList();
  }

  @Test
  void printsATable() {
    assertThat(box.dimjoin("sql", JOIN).exits(0).out())
        .isEqualTo(
            """
            +------+-----+
            |tmp_id|score|
            +------+-----+
            |u1    |7    |
            |u2    |NULL |
            |u3    |NULL |
            +------+-----+
            """);
  }

  @Test
  void printsAnObjectALineWithItsNulls() {
    assertThat(json(JOIN, "--day", "2018-03-03"))
        .containsExactly("{'tmp_id':'u1','score':7}", "{'tmp_id':'u3','score':null}");
  }

  @Test
  void factHasEveryDaysColumnsAndPartitionValuesAsText() {
    assertThat(json("select * from FACT where added = 5"))
        .containsExactly("{'tmp_id':'u2','added':5,'app_id':'0069','day':'20180304','hour':'01'}");
  }

  @Test
  void findsViewsInSubqueriesAndCommands() {
    assertThat(
            json(
                "with d as (select * from device) select city from d where row_key in (select tmp_id from fact) order by 1"))
        .containsExactly("{'city':'Harbin'}", "{'city':'Xian'}");
    assertThat(json("describe device")).hasSize(3);
    assertThat(box.dimjoin("sql", "explain " + JOIN).exits(0).out())
        .startsWith("== Physical Plan ==\nAdaptiveSparkPlan")
        .contains("HBaseLookup", "BroadcastHashJoin");
  }

  @Test
  void hasHiveNamesAndTheMetastoresOtherTables() {
    assertThat(
            json(
                """
                select a.value.city as a, b.value.city as b, c.city as c from sql_command.visits
                join from_hive a on id = a.k
                join sql_command.devices b on id = b.k
                join sql_command.unlisted c on id = c.k where day = '20180303'
                """))
        .containsExactly("{'a':'Harbin','b':'Harbin','c':'Harbin'}");
  }

  @Test
  void limitsAHiveFactTableToTheDay() {
    assertThat(
            json(
                "select id from fact",
                "--day=20180304",
                "--set=fact.path=null",
                "--set=fact.table=sql_command.visits"))
        .containsExactly("{'id':'u2'}");
  }

  @Test
  void explainsWhatWentWrong() {
    assertThat(fails(2, "selec 1")).contains("Syntax error", "line 1");
    assertThat(fails(2, "select citty from device")).contains("`citty`", "`city`");
    assertThat(fails(2, "select * from dated")).contains("Dimension 'dated'", "--day");
    assertThat(fails(3, "select * from dated", "--day=20180303")).contains("absent_20180303");
    assertThat(fails(3, "select * from gone")).contains("sql_command.gone is not in the metastore");
    assertThat(fails(3, "select * from fact", "--day=20180305"))
        .contains("no files for day=20180305");
    assertThat(fails(5, "select score from device")).contains("bad", "seven", "on-bad-cell");
    assertThat(fails(2, "select 1", "--format=csv")).contains("--format");
  }

  private static String fails(int exitCode, String... arguments) {
    JobRun run = box.dimjoin("sql", arguments).exits(exitCode);
    assertThat(run.out()).isEmpty();
    return run.err();
  }
}
