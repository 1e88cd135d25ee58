package io.dimjoin.cluster;

import static io.dimjoin.cluster.HBaseServer.names;
import static io.dimjoin.cluster.HBaseServer.rowsFound;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.Dimension;
import io.dimjoin.HBaseSettings;
import io.dimjoin.testing.Shared;
import java.io.File;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Tag("platforms")
class TlsIT {
  private static final String PASSWORD = "only-for-tests";

  @Test
  @Timeout(100)
  void readsAServerThatAcceptsOnlyTls() throws Exception {
    String store = Shared.folder("tls").resolve("store.p12").toString();
    List<String> keytool =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin/keytool").toString(),
                "-keystore",
                store,
                "-storepass",
                PASSWORD));
    keytool.addAll(
        List.of(
            "-genkeypair -keyalg EC -dname CN=localhost -ext san=ip:127.0.0.1,dns:localhost"
                .split(" ")));
    new Child("keytool", Map.of(), keytool).await().exits(0);
    String trusted = store + ".trusted";
    KeyStore certificates = KeyStore.getInstance("PKCS12");
    certificates.load(null, null);
    certificates.setCertificateEntry(
        "server",
        KeyStore.getInstance(new File(store), PASSWORD.toCharArray()).getCertificate("mykey"));
    try (OutputStream out = Files.newOutputStream(Path.of(trusted))) {
      certificates.store(out, PASSWORD.toCharArray());
    }
    Map<String, String> client =
        Map.of(
            "hbase.client.netty.tls.enabled",
            "true",
            "hbase.rpc.tls.truststore.location",
            trusted,
            "hbase.rpc.tls.truststore.type",
            "PKCS12",
            "hbase.rpc.tls.truststore.password",
            PASSWORD);
    Map<String, String> site = new HashMap<>(client);
    site.put("hbase.server.netty.tls.enabled", "true");
    site.put("hbase.server.netty.tls.supportplaintext", "false");
    site.put("hbase.server.netty.tls.client.auth.mode", "NONE");
    site.put("hbase.rpc.tls.keystore.location", store);
    site.put("hbase.rpc.tls.keystore.password", PASSWORD);

    try (HBaseServer server = new HBaseServer(System.getProperty("java.class.path"), site)) {
      HBaseSettings secure =
          new HBaseSettings(server.quorum, Duration.ofSeconds(30), 1000, 0, client);
      assertThat(rowsFound(secure, names("plain"))).isEqualTo(1200);
      assertThat(rowsFound(secure, names("plain").withRead(Dimension.Read.SCAN))).isEqualTo(1200);
      HBaseSettings inTheClear = HBaseSettings.of(server.quorum).withTimeout(Duration.ofSeconds(3));
      assertThatThrownBy(() -> rowsFound(inTheClear, names("plain"))).hasMessageContaining("TLS");
    }
  }
}
