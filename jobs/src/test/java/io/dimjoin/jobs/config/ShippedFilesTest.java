package io.dimjoin.jobs.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.DimjoinException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** On the system properties that {@code spark-submit} leaves for a driver. */
class ShippedFilesTest {
  private final Properties before = System.getProperties();

  @TempDir Path folder;

  @BeforeEach
  void copyProperties() {
    System.setProperties((Properties) before.clone());
  }

  @AfterEach
  void restoreProperties() {
    System.setProperties(before);
  }

  @Test
  void findsAFileByItsNameOrItsAliasButNotOnTheWeb() {
    System.setProperty(
        "spark.files",
        "file:/my%20jobs/a.conf,hdfs://127.0.0.1:1/jobs/b-v2.conf#b.conf,http://127.0.0.1:1/c.conf");

    assertThat(ShippedFiles.find("x/a.conf"))
        .contains(new FileLocation.Local(Path.of("/my jobs/a.conf")));
    assertThat(ShippedFiles.find("b.conf"))
        .contains(new FileLocation.Remote("hdfs://127.0.0.1:1/jobs/b-v2.conf"));
    assertThat(ShippedFiles.find("b-v2.conf")).isEmpty();
    assertThat(ShippedFiles.find("c.conf")).isEmpty();
  }

  @Test
  void takesYarnsCopyOnlyInClusterMode() {
    System.setProperty("spark.yarn.dist.files", "file:/jobs/a.conf");
    assertThat(ShippedFiles.find("a.conf"))
        .contains(new FileLocation.Local(Path.of("/jobs/a.conf")));

    System.setProperty("spark.submit.deployMode", "cluster");
    assertThat(ShippedFiles.find("a.conf"))
        .contains(new FileLocation.Local(Path.of("a.conf").toAbsolutePath()));
  }

  @Test
  void laysHBaseSiteUnderSparksSettingsAndRefusesABrokenOne() throws IOException {
    Path site = folder.resolve("hbase-site.xml");
    System.setProperty("spark.files", site.toUri().toString());
    Files.writeString(
        site,
        """
        <configuration>
          <property><name>a</name><value>site</value></property>
          <property><name>b</name><value>site</value></property>
        </configuration>
        """);
    Configuration hadoop = new Configuration(false);
    hadoop.set("b", "spark");

    ShippedFiles.addHBaseSite(hadoop);

    assertThat(hadoop.get("a") + " " + hadoop.get("b")).isEqualTo("site spark");
    Files.writeString(site, "<configuration><property>");
    assertThatThrownBy(() -> ShippedFiles.addHBaseSite(new Configuration(false)))
        .isInstanceOf(DimjoinException.class)
        .hasMessageStartingWith(site + " is not a Hadoop configuration file");
  }

  @Test
  void refusesAShippedHBaseSiteThatIsNotThere() {
    Path site = folder.resolve("hbase-site.xml");
    System.setProperty("spark.files", site.toUri().toString());

    assertThatThrownBy(() -> ShippedFiles.addHBaseSite(new Configuration(false)))
        .hasMessage("--files names " + site + ", which is not there.");
  }
}
