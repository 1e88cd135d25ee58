package io.dimjoin.jobs.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.jobs.metastore.HiveClient;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.Submitted;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.thrift.server.TServer;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The built jar, in a process of its own, against a metastore that it reaches over Thrift. */
@Tag("platforms")
class ThriftMetastoreIT {
  @Test
  void runsTheShippedHiveJob() throws Exception {
    HiveWarehouse.create();
    // Hive's own launcher listens on every interface.
    TServerSocket socket =
        new TServerSocket(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    TServer server =
        new TThreadPoolServer(
            new TThreadPoolServer.Args(socket)
                .processor(
                    new TSetIpAddressProcessor<>(
                        HiveMetaStore.newRetryingHMSHandler("thrift", HiveClient.conf(), false))));
    Thread serving = new Thread(server::serve, "metastore");
    serving.setDaemon(true);
    serving.start();
    String uri = "thrift://127.0.0.1:" + socket.getServerSocket().getLocalPort();

    try (Submitted job =
        Submitted.start(
            List.of(
                "--conf",
                "spark.hadoop.hive.metastore.uris=" + uri,
                "--conf",
                "spark.hadoop.hive.exec.scratchdir=" + Shared.folder("scratch")),
            "run",
            HiveWarehouse.JOB,
            "--day=20180303",
            "--partition=app_id=6069",
            "--set=hbase.quorum=" + Shared.hbase().quorum())) {
      job.await().exits(0);
    } finally {
      server.stop();
    }

    assertThat(
            HiveWarehouse.query(
                "select tmp_id, uuid, eguan_id, device_id, row_key, int_20 from dw.app_hour_devices"))
        .hasSize(8)
        .isEqualTo(HiveWarehouse.plainJoin());
  }
}
