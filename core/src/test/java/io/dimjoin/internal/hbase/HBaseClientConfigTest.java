package io.dimjoin.internal.hbase;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.HBaseSettings;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;

class HBaseClientConfigTest {
  @Test
  void executorsGetTheDriversSettings() {
    Configuration hadoop = new Configuration();
    hadoop.set("hbase.zookeeper.quorum", "127.0.0.1:1");
    hadoop.set("zookeeper.znode.parent", "/of-spark");
    hadoop.set("hbase.client.pause", "1");
    HBaseSettings settings = HBaseSettings.DEFAULTS.withProperty("hbase.client.pause", "2");

    HBaseClientConfig shipped =
        SerializationUtils.roundtrip(HBaseClientConfig.of(settings, hadoop));

    assertThat(shipped.quorum()).isEqualTo("127.0.0.1:1");
    assertThat(shipped.configuration().get("zookeeper.znode.parent")).isEqualTo("/of-spark");
    assertThat(shipped.configuration().get("hbase.client.pause")).isEqualTo("2");
    assertThat(HBaseClientConfig.of(HBaseSettings.of("127.0.0.1:2"), hadoop).quorum())
        .isEqualTo("127.0.0.1:2");
  }

  @Test
  void propertiesAreNeverPrinted() {
    HBaseSettings settings = HBaseSettings.of("127.0.0.1:1").withProperty("password", "sesame");
    assertThat(settings + " " + HBaseClientConfig.of(settings, new Configuration()))
        .contains("127.0.0.1:1")
        .doesNotContain("sesame");
  }
}
