package io.dimjoin.docs;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;
import org.junit.jupiter.api.Test;

/** Runs the examples of the pages on table dimensions and on time. */
class DimensionPagesTest {
  private static final String PARTITION = "app_id=6069/day=20180303/hour=12";
  private static final long NOON = 1_520_049_600_000L;

  private final Sandbox sandbox = new Sandbox();

  private static String[] blocks(String page, String language) throws IOException {
    String text = Files.readString(Shared.PROJECT.resolve("docs").resolve(page));
    return StringUtils.substringsBetween(text, "```" + language + "\n", "```");
  }

  /** Writes the job as it is printed, but with its paths in the sandbox. */
  private void job(String example) {
    sandbox.job(
        example
            .replace("hdfs:///warehouse/events_enriched", sandbox.output.toString())
            .replace("hdfs:///warehouse/events", sandbox.facts.toString())
            .replace("hdfs:///dim", sandbox.folder.toString()));
  }

  @Test
  void theStarOfThreeKindsOfTable() throws IOException {
    String[] examples = blocks("tables.md", "hocon");
    assertThat(examples).hasSize(2);
    sandbox.addFacts(
        PARTITION,
        "select * from values ('01', 'ios'), ('1', 'ios'), ('01', 'tv') t(channel_id, os)");
    Files.writeString(
        sandbox.folder.resolve("channel.csv"),
        "Fees\r\nchannel_id;name;fee\r\n01;Café;0.3\r\n",
        Charset.forName("windows-1252"));
    sandbox.spark.sql("create database if not exists manual_dw");
    sandbox.spark.sql(
        "create table manual_dw.app using parquet as select 6069 app_id, 'ios' os, 'Maps' name, 7 owner_id");
    sandbox.spark.sql("create view manual_dw.owner as select 7 id, 'geo' team, true active");
    job(examples[0].replace(" dw.", " manual_dw.") + examples[1]);

    sandbox.dimjoin("run", "--day=20180303").exits(0);

    assertThat(sandbox.rows("channel_id", "name", "fee", "app_name", "team"))
        .containsExactly("01|Café|0.30|Maps|GEO", "1|null|null|Maps|GEO");
  }

  @Test
  void thePlanAndItsPriceAtEachEvent() throws IOException {
    byte[] family = Bytes.toBytes("v");
    try (Table users =
        Shared.hbase().connection().getTable(Shared.hbase().createTable("manual_users", 9, "v"))) {
      users.put(
          new Put(Bytes.toBytes("u1"))
              .addColumn(family, Bytes.toBytes("plan"), 0, Bytes.toBytes("free"))
              .addColumn(family, Bytes.toBytes("plan"), NOON, Bytes.toBytes("paid")));
    }
    Files.writeString(sandbox.folder.resolve("price.csv"), blocks("time.md", "csv")[0]);
    sandbox.addFacts(
        PARTITION,
        "select 'u1' uid, m, %d + 60000L * m event_ms from values (-1), (0), (390) t(m)"
            .formatted(NOON));
    job(blocks("time.md", "hocon")[0].replace("= users", "= manual_users"));

    sandbox.dimjoin("run", "--day=20180303").exits(0);

    assertThat(sandbox.rows("m", "plan", "cents"))
        .containsExactly("-1|free|0", "0|paid|900", "390|paid|700");
    assertThat(
            sandbox
                .dimjoin("lookup", "price", "--fact=uid=u1", "--fact=event_ms=" + NOON)
                .exits(0)
                .out())
        .contains("plan string = paid", "cents string = 900");
  }
}
