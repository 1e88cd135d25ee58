package io.dimjoin.cluster;

import static io.dimjoin.cluster.HBaseServer.names;
import static io.dimjoin.cluster.HBaseServer.rowsFound;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.DimjoinException.Kind;
import io.dimjoin.HBaseSettings;
import io.dimjoin.History;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivilegedAction;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.quotas.QuotaSettingsFactory;
import org.apache.hadoop.hbase.quotas.ThrottleType;
import org.apache.hadoop.hbase.security.access.AccessControlClient;
import org.apache.hadoop.hbase.security.access.AccessController;
import org.apache.hadoop.hbase.security.access.Permission;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.VersionInfo;
import org.apache.hadoop.security.UserGroupInformation;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * A server of the oldest supported line, with quotas, and with permissions for users without
 * Kerberos.
 */
@Tag("platforms")
class HBase25IT {
  private static HBaseServer server;
  private static HBaseSettings settings;
  private static Connection owner;

  @BeforeAll
  static void start() throws Throwable {
    Path listing = Shared.PROJECT.resolve("jobs/hbase25/target/hbase.classpath");
    assertThat(listing).as("made by: mvn -Dquick -Pplatforms -pl jobs/hbase25 verify").exists();
    String classPath =
        Stream.concat(
                Stream.of(Files.readString(listing).strip()),
                Stream.of(System.getProperty("java.class.path").split(":"))
                    .filter(jar -> !jar.contains("/org/apache/hbase/")))
            .collect(Collectors.joining(":"));
    String access = AccessController.class.getName();
    server =
        new HBaseServer(
            classPath,
            Map.of(
                "hbase.quota.enabled",
                "true",
                "hbase.quota.refresh.period",
                "500",
                "hbase.security.authorization",
                "true",
                "hbase.coprocessor.master.classes",
                access,
                "hbase.coprocessor.regionserver.classes",
                access,
                "hbase.coprocessor.region.classes",
                access));
    settings = HBaseSettings.of(server.quorum);
    Configuration conf = HBaseConfiguration.create();
    conf.set("hbase.zookeeper.quorum", server.quorum);
    conf.setInt("hbase.client.retries.number", 1);
    owner = ConnectionFactory.createConnection(conf);
    AccessControlClient.grant(
        owner, TableName.valueOf("plain"), "reader", null, null, Permission.Action.READ);
  }

  @AfterAll
  static void stop() throws IOException {
    server.close();
    owner.close();
  }

  private static long rowsFoundBy(String user, Dimension dimension) {
    return UserGroupInformation.createRemoteUser(user)
        .doAs((PrivilegedAction<Long>) () -> rowsFound(settings, dimension));
  }

  @Test
  void answersGetsAndScans() {
    assertThat(server.version).startsWith("2.5.");
    assertThat(VersionInfo.getVersion()).startsWith("2.6.");
    for (Dimension.Read read : Dimension.Read.values()) {
      assertThat(rowsFound(settings, names("plain").withRead(read))).isEqualTo(1200);
    }
  }

  @Test
  void isNeverReadInTheClearWhenTlsIsAskedFor() {
    HBaseSettings tls =
        settings
            .withTimeout(Duration.ofSeconds(3))
            .withProperty("hbase.client.netty.tls.enabled", "true");
    assertThatThrownBy(() -> rowsFound(tls, names("plain"))).hasMessageContaining("TLS");
  }

  @Test
  @Timeout(90)
  void aQuotaBelowTheBatchSizeOnlySlowsTheRead() throws Exception {
    TableName limited = TableName.valueOf("limited");
    try (Admin admin = owner.getAdmin();
        Table table = owner.getTable(limited)) {
      admin.setQuota(
          QuotaSettingsFactory.throttleTable(
              limited, ThrottleType.REQUEST_NUMBER, 500, TimeUnit.SECONDS));
      List<Get> tooMany = Collections.nCopies(501, new Get(Bytes.toBytes("k1")));
      while (catchThrowable(() -> table.get(tooMany)) == null) {
        Thread.sleep(200);
      }
    }
    assertThat(rowsFound(settings.withTimeout(Duration.ofSeconds(8)), names("limited")))
        .isEqualTo(1200);
  }

  @Test
  void eachUserOfAJvmHasTheirOwnPermissions() {
    assertThat(rowsFound(settings, names("plain"))).isEqualTo(1200);
    for (Dimension.Read read : Dimension.Read.values()) {
      assertThat(rowsFoundBy("reader", names("plain").withRead(read))).isEqualTo(1200);
      assertThatThrownBy(() -> rowsFoundBy("stranger", names("plain").withRead(read)))
          .hasMessageContaining("read permission")
          .isInstanceOfSatisfying(
              DimjoinException.class, e -> assertThat(e.kind()).isEqualTo(Kind.INVALID));
    }
  }

  @Test
  void aUserWhoMayOnlyReadDeclaresTheHistory() throws IOException {
    try (Admin admin = owner.getAdmin()) {
      admin.modifyColumnFamily(
          TableName.valueOf("plain"),
          ColumnFamilyDescriptorBuilder.newBuilder(Bytes.toBytes("v")).setMaxVersions(3).build());
    }
    Instant now = Instant.now();
    Dimension past = names("plain").withAsOf(now);
    assertThatThrownBy(() -> rowsFoundBy("reader", past)).hasMessageContaining("history.versions");
    History three = History.ofVersions(3);
    assertThat(rowsFoundBy("reader", past.withHistory(three))).isEqualTo(1200);
    Dimension expiring =
        past.withAsOf(now.minusSeconds(600)).withHistory(three.withTtl(Duration.ofHours(1)));
    assertThatThrownBy(() -> rowsFoundBy("reader", expiring)).hasMessageContaining("accept-expiry");
  }
}
