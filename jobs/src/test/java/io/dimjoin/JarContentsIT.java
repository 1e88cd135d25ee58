package io.dimjoin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What the jar that users submit holds, and what it leaves to Spark. */
class JarContentsIT {
  private static final Path TARGET = Path.of(System.getProperty("project.root"), "jobs", "target");

  private static JarFile jar;
  private static List<String> files;

  @BeforeAll
  static void open() throws IOException {
    jar = new JarFile(TARGET.resolve("dimjoin.jar").toFile());
    files = jar.stream().filter(entry -> !entry.isDirectory()).map(JarEntry::getName).toList();
  }

  @AfterAll
  static void close() throws IOException {
    jar.close();
  }

  @Test
  void namesItsMainClassAndVersion() throws IOException {
    Attributes manifest = jar.getManifest().getMainAttributes();
    assertThat(manifest.getValue("Main-Class")).isEqualTo("io.dimjoin.jobs.cli.Main");
    assertThat(manifest.getValue("Implementation-Version")).matches("\\d+\\.\\d+\\.\\d+.*");
  }

  @Test
  void holdsHBaseUnderItsOwnNames() {
    assertThat(files)
        .contains(
            "hbase-default.xml",
            "org/apache/hadoop/hbase/client/ConnectionFactory.class",
            "org/apache/hadoop/hbase/security/token/TokenUtil.class",
            "org/apache/hadoop/hbase/client/ClientSideRegionScanner.class",
            "org/apache/hadoop/hbase/LocalHBaseCluster.class");
  }

  @Test
  void holdsNoOtherLibraryUnderItsOwnName() {
    List<String> expected =
        List.of(
            "io/dimjoin/",
            "org/apache/hbase/thirdparty/",
            "org/apache/hadoop/hbase/",
            // HBase's own additions to Hadoop's packages.
            "org/apache/hadoop/hdfs/DummyDFSOutputStream",
            "org/apache/hadoop/metrics2/",
            "com/lmax/disruptor/",
            "org/agrona/",
            "javax/servlet/",
            "picocli/");
    assertThat(files)
        .filteredOn(name -> name.endsWith(".class"))
        .filteredOn(name -> expected.stream().noneMatch(name::startsWith))
        .isEmpty();
    assertThat(files).doesNotContain("org/apache/hadoop/metrics2/MetricsSystem.class");
  }

  @Test
  void bringsItsOwnProtobuf() throws IOException {
    assertThat(files).contains("io/dimjoin/shaded/com/google/protobuf/RpcChannel.class");
    assertThat(new String(read("org/apache/hadoop/hbase/client/Table.class"), ISO_8859_1))
        .contains("Lio/dimjoin/shaded/com/google/protobuf/")
        .doesNotContain("Lcom/google/protobuf/");
  }

  @Test
  void everyServiceNamesClassesThatItHolds() throws IOException {
    List<String> services =
        files.stream().filter(name -> name.startsWith("META-INF/services/")).toList();
    assertThat(services)
        .contains("META-INF/services/org.apache.hadoop.security.token.TokenIdentifier");
    for (String service : services) {
      List<String> providers =
          new String(read(service), UTF_8)
              .lines()
              .map(line -> line.replaceFirst("#.*", "").strip())
              .filter(line -> !line.isEmpty())
              .map(name -> name.replace('.', '/') + ".class")
              .toList();
      assertThat(providers).as(service).allMatch(name -> jar.getEntry(name) != null);
    }
  }

  @Test
  void holdsNoSignaturesAndNoSettingsThatWouldOverrideTheClusters() {
    assertThat(files)
        .filteredOn(name -> name.matches("META-INF/.*\\.(SF|DSA|RSA|EC)|log4j.*|.*-site\\.xml"))
        .isEmpty();
  }

  /** Reading a snapshot and starting a local HBase both begin with these metrics. */
  @Test
  void startsHBaseMetricsInAClassLoaderBelowHadoopsAsUnderSparkSubmit() throws Exception {
    String[] sparkJars =
        Files.readString(TARGET.resolve("spark.classpath")).split(File.pathSeparator);
    try (URLClassLoader spark = loader(ClassLoader.getPlatformClassLoader(), sparkJars);
        URLClassLoader application = loader(spark, jar.getName())) {
      Class<?> type =
          application.loadClass("org.apache.hadoop.metrics2.lib.DynamicMetricsRegistry");
      Object registry = type.getConstructor(String.class).newInstance("test");
      Object gauge =
          type.getMethod("getGauge", String.class, long.class).invoke(registry, "open", 7L);
      gauge.getClass().getMethod("decr").invoke(gauge);
      assertThat(gauge.getClass().getMethod("value").invoke(gauge)).isEqualTo(6L);
    }
  }

  private static URLClassLoader loader(ClassLoader parent, String... jars) throws IOException {
    URL[] urls = new URL[jars.length];
    for (int i = 0; i < jars.length; i++) {
      urls[i] = Path.of(jars[i]).toUri().toURL();
    }
    return new URLClassLoader(urls, parent);
  }

  private static byte[] read(String name) throws IOException {
    try (InputStream in = jar.getInputStream(jar.getEntry(name))) {
      return in.readAllBytes();
    }
  }
}
