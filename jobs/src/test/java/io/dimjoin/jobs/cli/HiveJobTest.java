package io.dimjoin.jobs.cli;

import static io.dimjoin.jobs.cli.HiveWarehouse.query;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;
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
    assertThat(Sandbox.lines(byHive.sql(added))).as("read by Hive's own SerDe").isEqualTo(expected);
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
