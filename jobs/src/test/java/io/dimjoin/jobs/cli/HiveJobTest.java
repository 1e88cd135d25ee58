package io.dimjoin.jobs.cli;

import static io.dimjoin.jobs.cli.HiveWarehouse.query;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.HiveOnHBase;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/** The shipped job from a Hive table to a Hive table, on the embedded metastore. */
class HiveJobTest {
  @Test
  void keepsAHiveTableInStepWithItsSource() {
    HiveWarehouse.create();

    run("--day=20180303", "--partition=app_id=6069");

    assertThat(
            query(
                "select tmp_id, uuid, eguan_id, device_id, row_key, int_20 from dw.app_hour_devices"))
        .hasSize(8)
        .isEqualTo(HiveWarehouse.plainJoin());
    assertThat(query("show partitions dw.app_hour_devices"))
        .containsExactly("app_id=6069/day=20180303/hour=01", "app_id=6069/day=20180303/hour=02");

    Shared.spark().sql("alter table tmp.ods_app_hour drop partition (hour='02')");
    run("--day=20180303");
    run(
        "--day=20180302",
        "--set=fact.select=[tmp_id, price]",
        "--set=joins.device.select=[value.int_20, \"cast(value.price as decimal(5,1)) as paid\"]");

    assertThat(query("show partitions dw.app_hour_devices"))
        .containsExactly(
            "app_id=6069/day=20180302/hour=01",
            "app_id=6069/day=20180303/hour=01",
            "app_id=7001/day=20180303/hour=01");
    String added =
        "select day, device_id, price, paid from dw.app_hour_devices where tmp_id = 't2' and app_id = '6069'";
    List<String> expected = List.of("20180302|null|0.25|12.5", "20180303|d|null|null");
    assertThat(query(added)).isEqualTo(expected);
    SparkSession byHive = Shared.spark().newSession();
    byHive.conf().set("spark.sql.hive.convertMetastoreParquet", false);
    assertThat(TextRows.lines(byHive.sql(added)))
        .as("read by Hive's own SerDe")
        .isEqualTo(expected);
  }

  @Test
  void followsATablesOwnTypes() {
    Sandbox sandbox = new Sandbox();
    sandbox.spark.sql(
        "create table typed_facts (uid varchar(8)) partitioned by (app int, dt date, hh int) stored as parquet");
    sandbox.spark.sql(
        "insert into typed_facts partition (app=7, dt='2018-03-03', hh=1) values ('u1'), ('u2')");
    HiveOnHBase.create(
        sandbox.spark,
        "default",
        "typed_users",
        "id struct<app:int,uid:string>, score smallint, tags array<string>",
        ":key,v:score#b,v:tags",
        Map.of("hbase.table.name", TextRows.table("8\\x02u1 score=\\x00\\x05 tags=a\\x02b")));
    sandbox.job(
        """
        fact { path = null, table = typed_facts, day-column = dt }
        dimensions.d.hive-table = typed_users
        joins = [{
          dimension = d, key = "concat(app + hh, char(2), uid)"
          select = ["*", "date_add(dt, 1) as next"]
        }]
        output { path = null, table = typed_enriched }
        """);

    sandbox.dimjoin("check", "--day=20180303").exits(0);
    assertThat(sandbox.spark.catalog().tableExists("typed_enriched")).isFalse();
    sandbox.dimjoin("run", "--day=20180303", "--partition=app=7").exits(0);

    assertThat(
            query("select uid, id, score, tags[1], next, app + hh, year(dt) from typed_enriched"))
        .containsExactly("u1|[8,u1]|5|b|2018-03-04|8|2018", "u2|null|null|null|2018-03-04|8|2018");
    assertThat(query("show partitions typed_enriched")).containsExactly("app=7/dt=2018-03-03/hh=1");
    assertThat(
            sandbox
                .dimjoin("lookup", "d", "--fact=app=7", "--fact=hh=01", "--fact=uid=u1")
                .exits(0)
                .out())
        .contains("key '8\\x02u1'", "score smallint = 5");
    assertThat(sandbox.dimjoin("run", "--day=20180304").exits(3).err()).contains("dt=2018-03-04");
    assertThat(
            sandbox
                .dimjoin("run", "--day=20180303", "--set=dimensions.d.hive-table=typed_facts")
                .exits(2)
                .err())
        .contains("typed_facts", "HBase");
  }

  private static void run(String... arguments) {
    List<String> all = new ArrayList<>(List.of("run", HiveWarehouse.JOB));
    all.add("--set=hbase.quorum=" + Shared.hbase().quorum());
    all.addAll(List.of(arguments));
    StringWriter said = new StringWriter();
    PrintWriter both = new PrintWriter(said, true);
    assertThat(Main.execute(both, both, all.toArray(String[]::new))).as("%s", said).isZero();
  }
}
