package io.dimjoin.docs;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.jobs.Dimjoin;
import io.dimjoin.testing.IcebergTables;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/** Runs the examples of {@code docs/iceberg.md}. */
class IcebergPageTest {
  @Test
  void theJobToAnotherTableAndInPlace() throws IOException {
    String[] examples =
        StringUtils.substringsBetween(
            Files.readString(Shared.PROJECT.resolve("docs/iceberg.md")), "```hocon", "```");
    assertThat(examples).hasSize(2);
    Sandbox box = new Sandbox();
    Path inPlace = Files.writeString(box.folder.resolve("in-place.conf"), examples[1]);
    Files.writeString(
        box.jobFile,
        examples[0]
            .replace("zk1:2181,zk2:2181", Shared.hbase().quorum())
            .replace("app_uuid_info", TextRows.table("t1 city=Harbin"))
            .replace("hdfs:///lake", box.folder.toString()));
    // This catalog keeps tables in a cache, as by default.
    SparkSession spark = SparkInternals.copy(box.spark);
    IcebergTables.settings("lake", box.folder.toString()).forEach(spark.conf()::set);
    spark.conf().unset("spark.sql.catalog.lake.cache-enabled");
    spark.sql(
        "create table lake.logs.events partitioned by (days(event_time)) as select explode(array('t1', 't2')) tmp_id, timestamp '2018-03-03 23:00:00' event_time");
    assertThat(spark.table("lake.logs.events").count()).isEqualTo(2);

    JobRun run = box.dimjoin("run", "--day=20180303").exits(0);
    Dimjoin.on(spark).job(inPlace.toString()).day("20180303").run();

    assertThat(run.states()).containsOnlyKeys("event_time_day=2018-03-03");
    for (String table : List.of("lake.dw.events_enriched", "lake.logs.events")) {
      assertThat(TextRows.lines(spark.table(table).select("tmp_id", "city")))
          .containsExactly("t1|Harbin", "t2|null");
    }
  }
}
