package io.dimjoin.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.cluster.Child;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.function.Failable;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;

/**
 * The one S3Proxy of a test run: in memory, on 127.0.0.1, with dummy keys. Once it has started,
 * every Hadoop configuration of this JVM has the settings of its bucket. It needs {@code
 * -Pplatforms}.
 */
public final class S3Store {
  private static final URI BUCKET = URI.create("s3a://dimjoin/");
  private static final String SETTINGS = "fs.s3a.bucket.dimjoin.";
  private static S3Store shared;

  private final int port;
  private final S3Relay relay;

  public static synchronized S3Store shared() {
    if (shared == null) {
      shared = Failable.call(S3Store::new);
    }
    return shared;
  }

  private S3Store() throws IOException, InterruptedException {
    Path jar = Shared.PROJECT.resolve("jobs/target/s3proxy.jar").toAbsolutePath();
    assertThat(jar).as("S3Proxy, which mvn -Pplatforms fetches").exists();
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    Path settings =
        Files.writeString(
            Shared.folder("s3").resolve("s3proxy.properties"),
            """
            s3proxy.endpoint=http://127.0.0.1:%d
            s3proxy.authorization=aws-v2-or-v4
            s3proxy.identity=dummy
            s3proxy.credential=dummy
            jclouds.provider=transient
            jclouds.identity=dummy
            jclouds.credential=dummy
            """
                .formatted(port));
    String java = Path.of(System.getProperty("java.home"), "bin/java").toString();
    Child server =
        new Child(
            "s3proxy",
            Map.of(),
            List.of(java, "-Xmx512m", "-jar", jar.toString(), "--properties", settings.toString()));
    server.awaitOutput("Started .*Server@");
    // It ends when its Process is collected, so something must refer to it.
    Runtime.getRuntime().addShutdownHook(new Thread(server::close));
    relay = new S3Relay(port);
    System.setProperty("com.amazonaws.sdk.disableEc2Metadata", "true");
    System.setProperty("dimjoin.test.s3.port", String.valueOf(relay.port()));
    Configuration.addDefaultResource("s3proxy-site.xml");
    createBucket();
  }

  /** By reflection, because the tests compile without the AWS SDK. */
  private void createBucket() {
    Failable.run(
        () -> {
          Object client =
              MethodUtils.invokeMethod(fileSystem(), "getAmazonS3ClientForTesting", "a new bucket");
          MethodUtils.invokeMethod(client, "createBucket", BUCKET.getHost());
        });
  }

  /** The client that dimjoin and Spark also get. Do not close it. */
  public FileSystem fileSystem() throws IOException {
    return FileSystem.get(BUCKET, new Configuration());
  }

  /** All requests of {@link #fileSystem} pass through it. */
  public S3Relay relay() {
    return relay;
  }

  /** A further way to the server. */
  public S3Relay newRelay() throws IOException {
    return new S3Relay(port);
  }

  public FileSystem newClient(S3Relay through) throws IOException {
    Configuration conf = new Configuration();
    conf.set(SETTINGS + "endpoint", "http://127.0.0.1:" + through.port());
    return FileSystem.newInstance(BUCKET, conf);
  }

  /** The options with which {@code spark-submit} reaches the bucket. */
  public List<String> submitOptions() {
    List<String> options = new ArrayList<>();
    new Configuration()
        .getPropsWithPrefix(SETTINGS)
        .forEach(
            (name, value) ->
                options.addAll(List.of("--conf", "spark.hadoop." + SETTINGS + name + "=" + value)));
    String jars =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(jar -> jar.matches(".*/(hadoop-aws|aws-java-sdk-bundle)-[^/]*"))
            .map(jar -> "local:" + jar)
            .collect(Collectors.joining(","));
    options.addAll(List.of("--jars", jars));
    return options;
  }
}
