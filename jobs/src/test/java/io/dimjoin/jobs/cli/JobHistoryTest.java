package io.dimjoin.jobs.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.util.Bytes;
import org.junit.jupiter.api.Test;

class JobHistoryTest {
  @Test
  void aDayThatTheTtlAffectsNeedsAcceptExpiry() throws IOException {
    TableName name = TableName.valueOf("job_expiry");
    try (Admin admin = Shared.hbase().connection().getAdmin();
        Table table = Shared.hbase().connection().getTable(name)) {
      admin.createTable(
          TableDescriptorBuilder.newBuilder(name)
              .setColumnFamily(
                  ColumnFamilyDescriptorBuilder.newBuilder(Bytes.toBytes("v"))
                      .setMaxVersions(5)
                      .setTimeToLive(20 * 86_400)
                      .build())
              .build());
      long written = Instant.now().minus(Duration.ofDays(5)).toEpochMilli();
      table.put(
          new Put(Bytes.toBytes("k"))
              .addColumn(Bytes.toBytes("v"), Bytes.toBytes("name"), written, Bytes.toBytes("a")));
    }
    Sandbox job = new Sandbox();
    String day =
        LocalDate.now(ZoneOffset.UTC).minusDays(3).format(DateTimeFormatter.BASIC_ISO_DATE);
    job.addFacts("app_id=1/day=" + day + "/hour=01", "select 'k' id");
    job.job(
        """
        dimensions.d { table = job_expiry, as-of = end-of-day, columns.name = "v:name" }
        joins = [{ dimension = d, key = id, select = [name] }]
        """);
    job.dimjoin("run", "--day", day).exits(2);
    job.dimjoin("run", "--day", day, "--set", "dimensions.d.history.accept-expiry=true").exits(0);
    assertThat(job.rows("name")).containsExactly("a");
  }
}
