package io.dimjoin.testing;

import io.dimjoin.jobs.cases.LocalHBase;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.server.namenode.EditLogFileOutputStream;
import org.apache.spark.sql.SparkSession;

/** The one HBase, HDFS and Spark session of a test run, each started on first use. */
public final class Shared {
  public static final Path PROJECT = Path.of(System.getProperty("project.root", ".."));

  private static LocalHBase hbase;
  private static MiniDFSCluster hdfs;
  private static SparkSession spark;

  private Shared() {}

  /** Has two region servers, so that regions can move. */
  public static synchronized LocalHBase hbase() {
    if (hbase == null) {
      try {
        hbase = LocalHBase.start(folder("hbase"), Map.of("hbase.regionservers", "2"));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return hbase;
  }

  /** A name node and one data node, on loopback. {@code getURI()} is its {@code hdfs://} root. */
  public static synchronized MiniDFSCluster hdfs() {
    if (hdfs == null) {
      Configuration conf = new HdfsConfiguration();
      // Closing a file otherwise often sleeps for 400 ms.
      conf.setInt("dfs.client.block.write.locateFollowingBlock.initial.delay.ms", 2);
      conf.setInt("dfs.client.block.write.locateFollowingBlock.retries", 14);
      // These only add work to each call, and the fault tests make a few hundred thousand.
      conf.setBoolean("dfs.namenode.edits.asynclogging", false);
      conf.setBoolean("dfs.namenode.top.enabled", false);
      conf.setLong("dfs.namenode.accesstime.precision", 0);
      // For encryption zones.
      conf.set("hadoop.security.key.provider.path", "jceks://file" + folder("keys") + "/keys.jks");
      EditLogFileOutputStream.setShouldSkipFsyncForTesting(true);
      try {
        hdfs = new MiniDFSCluster.Builder(conf, folder("hdfs").toFile()).build();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return hdfs;
  }

  /** Has an embedded Derby metastore, and tries each task twice. */
  public static synchronized SparkSession spark() {
    if (spark == null) {
      Path hive = folder("hive");
      spark =
          SparkSession.builder()
              .master("local[2,2]")
              .config("spark.ui.enabled", "false")
              .config("spark.driver.host", "127.0.0.1")
              .config("spark.sql.shuffle.partitions", "2")
              .config("spark.sql.session.timeZone", "UTC")
              .config("spark.sql.warehouse.dir", hive.resolve("warehouse").toString())
              .config("spark.hadoop.hive.exec.scratchdir", hive.resolve("scratch").toString())
              .config(
                  "spark.hadoop.javax.jdo.option.ConnectionURL",
                  "jdbc:derby:memory:metastore;create=true")
              .enableHiveSupport()
              .getOrCreate();
    }
    return spark;
  }

  /** The folder of public files, for tests tagged {@code corpus}. */
  public static Path corpus() {
    return PROJECT.resolve(Objects.requireNonNull(System.getProperty("corpus"), "-Dcorpus=DIR"));
  }

  /** A new folder under {@code target}, for what outlives one test. */
  public static Path folder(String name) {
    try {
      Path parent = Files.createDirectories(PROJECT.resolve("jobs/target/test-data"));
      return Files.createTempDirectory(parent, name).toRealPath();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
