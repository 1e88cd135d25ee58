package io.dimjoin.testing;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.spi.ToolProvider;

/**
 * The built {@code dimjoin.jar} in a JVM of its own, started by Spark's launcher as a user's
 * application jar is. The jar exists only after packaging, so this is for integration tests.
 */
public final class Submitted implements AutoCloseable {
  public static final Path JAR = Shared.PROJECT.resolve("jobs/target/dimjoin.jar").toAbsolutePath();

  private static final int MINUTES_UNTIL_HUNG = 5;

  private final Path folder = Shared.folder("submitted");
  private final Process process;

  private Submitted(SparkLine spark, List<String> submitOptions, List<String> arguments)
      throws IOException {
    Path scripts = Shared.PROJECT.resolve("scripts").toAbsolutePath();
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "@" + scripts.resolve("jvm.options"),
                "-Xmx1g",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-Djava.io.tmpdir=" + folder,
                "-Dlog4j2.configurationFile=" + scripts.resolve("log4j2.properties"),
                "-Ddimjoin.log.level=warn",
                "-Dspark.master=local[2]",
                "-Dspark.ui.enabled=false",
                "-Dspark.driver.host=127.0.0.1",
                "-cp",
                spark.classPath(),
                "org.apache.spark.deploy.SparkSubmit"));
    command.addAll(submitOptions);
    command.add(JAR.toString());
    command.addAll(arguments);
    if (!arguments.isEmpty() && List.of("run", "backfill").contains(arguments.get(0))) {
      command.addAll(List.of("--report", folder.resolve("report.json").toString()));
    }
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectOutput(folder.resolve("out").toFile())
            .redirectError(folder.resolve("err").toFile());
    builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    builder.environment().put("DIMJOIN_LOG", folder.resolve("log").toString());
    process = builder.start();
  }

  /** Starts {@code spark-submit dimjoin.jar ARGUMENTS}, in a working directory of its own. */
  public static Submitted start(String... arguments) throws IOException {
    return start(List.of(), arguments);
  }

  /** With further options for {@code spark-submit}, such as {@code --conf} or {@code --master}. */
  public static Submitted start(List<String> submitOptions, String... arguments)
      throws IOException {
    return start(SparkLine.SPARK_3, submitOptions, arguments);
  }

  public static Submitted start(SparkLine spark, List<String> submitOptions, String... arguments)
      throws IOException {
    return new Submitted(spark, submitOptions, List.of(arguments));
  }

  /**
   * Submits a test's own main class, with the jar beside it. Test libraries are not there, and
   * neither are the original names of the libraries that the jar relocates.
   */
  public static Submitted start(SparkLine spark, Class<?> main, String... arguments)
      throws IOException {
    String jar = jarWith(main).toString();
    return start(spark, List.of("--class", main.getName(), "--jars", jar), arguments);
  }

  /** Packs the tests' classes, for {@code --jars}. */
  public static Path jarWith(Class<?> test) {
    String location = test.getProtectionDomain().getCodeSource().getLocation().toString();
    String classes = Path.of(URI.create(location)).toString();
    Path jar = Shared.folder("classes").resolve("tests.jar");
    ToolProvider.findFirst("jar")
        .orElseThrow()
        .run(System.out, System.err, "-c0f", jar.toString(), "-C", classes, "io");
    return jar;
  }

  public Process process() {
    return process;
  }

  /** Waits for the process to end. */
  public JobRun await() throws IOException, InterruptedException {
    if (!process.waitFor(MINUTES_UNTIL_HUNG, TimeUnit.MINUTES)) {
      close();
      throw new AssertionError("dimjoin hung; its output and log are in " + folder);
    }
    return JobRun.of(
        process.exitValue(),
        Files.readString(folder.resolve("out")),
        Files.readString(folder.resolve("err")),
        folder.resolve("report.json"));
  }

  /** Sends {@code kill -9} if it is still running, and waits until it has gone. */
  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
