package io.dimjoin.cluster;

import com.fasterxml.jackson.databind.node.MissingNode;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.SparkLine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.stream.Stream;

/** A master and a worker on loopback, which give each application two executor processes. */
final class Standalone implements AutoCloseable {
  private static final String DEFAULTS =
      """
      spark.master %s
      spark.cores.max 2
      spark.executor.cores 1
      spark.executor.memory 700m
      spark.driver.memory 800m
      spark.ui.enabled false
      spark.sql.shuffle.partitions 2
      # Both executors get tasks, however short the job.
      spark.scheduler.minRegisteredResourcesRatio 1
      spark.scheduler.maxRegisteredResourcesWaitingTime 120s
      spark.locality.wait 0
      # Seven processes may be starting on two cores.
      spark.rpc.askTimeout 120s
      """;

  /** A worker starts a driver without the options that Spark needs on Java 17. */
  static final String DRIVER_JVM =
      "@" + Shared.PROJECT.resolve("scripts/jvm.options").toAbsolutePath();

  private final SparkHome home;
  private final List<Child> children = new ArrayList<>();
  private Child worker;
  private int drivers;

  private Standalone(SparkLine line) throws IOException {
    home = new SparkHome(line);
  }

  static Standalone start(SparkLine line) throws IOException, InterruptedException {
    Standalone cluster = new Standalone(line);
    try {
      cluster.startDaemons();
      return cluster;
    } catch (Exception | AssertionError e) {
      cluster.close();
      throw e;
    }
  }

  private void startDaemons() throws IOException, InterruptedException {
    Path defaults = home.folder.resolve("conf/spark-defaults.conf");
    Files.writeString(defaults, "spark.master.rest.enabled false\n");
    String url = daemon("master.Master").awaitLog("spark://127\\.0\\.0\\.1:\\d+").group();
    Files.writeString(defaults, DEFAULTS.formatted(url), StandardOpenOption.APPEND);
    // The third core is for a driver.
    worker = daemon("worker.Worker", "--cores", "3", "--memory", "3g", "--work-dir", "work", url);
    worker.awaitLog("Successfully registered with master");
  }

  private Child daemon(String name, String... arguments) throws IOException {
    List<String> command =
        new ArrayList<>(List.of("spark-class", "org.apache.spark.deploy." + name));
    command.addAll(List.of("--host", "127.0.0.1", "--port", "0", "--webui-port", "0"));
    command.addAll(List.of(arguments));
    return run(name, Map.of(), command);
  }

  /** Starts a command that ends with the cluster at the latest. */
  Child run(String name, Map<String, String> environment, List<String> command) throws IOException {
    Child child = home.start(name, environment, command);
    children.add(child);
    return child;
  }

  Child submit(List<String> options, String... arguments) throws IOException {
    return run("submit", Map.of(), SparkHome.submit(options, arguments));
  }

  /** Submits in cluster mode, and waits for the driver. */
  JobRun inClusterMode(List<String> options, String... arguments)
      throws IOException, InterruptedException {
    List<String> all = new ArrayList<>(List.of("--deploy-mode", "cluster"));
    all.addAll(List.of("--driver-java-options", DRIVER_JVM));
    all.addAll(options);
    submit(all, arguments).await().exits(0);
    return nextDriver();
  }

  /** Waits for it. Its exit code is 0 or 1, for the success or failure that the worker saw. */
  JobRun nextDriver() throws IOException, InterruptedException {
    MatchResult end =
        worker.awaitLog(
            "Driver (driver-\\d+-%04d) exited (successfully|with failure)".formatted(drivers++));
    Path folder = worker.folder.resolve("work").resolve(end.group(1));
    return new JobRun(
        end.group(2).equals("successfully") ? 0 : 1,
        Child.text(folder.resolve("stdout")),
        Child.text(folder.resolve("stderr")),
        MissingNode.getInstance());
  }

  /** The log of each executor that the last application had. */
  List<String> executorLogs() throws IOException {
    List<String> logs = new ArrayList<>();
    try (Stream<Path> executors = Files.list(lastApplication())) {
      for (Path executor : executors.toList()) {
        logs.add(Child.text(executor.resolve(Child.LOG)));
      }
    }
    return logs;
  }

  private Path lastApplication() throws IOException {
    try (Stream<Path> all = Files.list(worker.folder.resolve("work"))) {
      return all.filter(path -> path.getFileName().toString().startsWith("app-"))
          .max(Comparator.naturalOrder())
          .orElseThrow();
    }
  }

  void killExecutor(long pid) {
    worker.killDescendant(pid);
  }

  /** The master goes first, so that nothing more is launched. */
  @Override
  public void close() {
    children.forEach(Child::close);
  }
}
