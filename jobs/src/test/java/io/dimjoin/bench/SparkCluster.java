package io.dimjoin.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.LocalSparkCluster;

/**
 * A standalone master and two workers of one core, in a JVM of their own, so that none of their
 * work counts as the driver's. It stops when its input ends.
 */
record SparkCluster(Process process, String master) implements AutoCloseable {
  static final int EXECUTOR_MEGABYTES = 3072;

  static SparkCluster start(Folders folders) throws IOException {
    Path home = folders.run().resolve("spark-home");
    // Workers insist on this folder. The executors' class path comes from the application.
    Files.createDirectories(home.resolve("jars"));
    Path log = folders.log("cluster");
    String classPath = System.getProperty("java.class.path");
    ProcessBuilder builder =
        Launcher.java(List.of("-Xmx512m", "-cp", classPath, SparkCluster.class.getName()), log);
    builder.environment().put("SPARK_HOME", home.toString());
    builder.environment().put("SPARK_SCALA_VERSION", "2.12");
    Process process = builder.redirectError(ProcessBuilder.Redirect.INHERIT).start();
    String master = process.inputReader(UTF_8).readLine();
    if (master == null || !master.startsWith("spark://")) {
      process.destroyForcibly();
      throw new IOException("The Spark cluster did not start: see " + log);
    }
    return new SparkCluster(process, master);
  }

  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    process.onExit().join();
  }

  /** Prints the master's address once it is ready. */
  public static void main(String[] args) throws IOException {
    LocalSparkCluster cluster =
        LocalSparkCluster.apply(Launcher.CORES, 1, EXECUTOR_MEGABYTES, new SparkConf());
    System.out.println(cluster.start()[0]);
    System.in.transferTo(OutputStream.nullOutputStream());
    cluster.stop();
    System.exit(0);
  }
}
