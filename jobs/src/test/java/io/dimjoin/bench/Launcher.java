package io.dimjoin.bench;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.apache.commons.io.FileUtils;

/** Runs contenders as fresh processes, all in the same way. */
record Launcher(Folders folders, String quorum, String heap, List<String> jvmOptions) {
  static final int CORES = 2;

  /** One finished process. Its output lasts until the next one starts. */
  record Run(double seconds, long peakMegabytes, Path output) {}

  Run run(String workload, Contender contender) throws IOException, InterruptedException {
    Path directory = folders.run();
    FileUtils.deleteDirectory(directory.toFile());
    Files.createDirectories(directory);
    Contender.Setting setting =
        new Contender.Setting(
            quorum,
            contender.task().facts().prepare(folders),
            directory.resolve("output"),
            directory);
    List<String> arguments = new ArrayList<>();
    arguments.add("-Xmx" + Objects.requireNonNullElse(contender.heap(), heap));
    arguments.addAll(jvmOptions);
    arguments.addAll(List.of("-cp", classPath(contender), "org.apache.spark.deploy.SparkSubmit"));
    arguments.addAll(
        List.of("--master", "local[" + CORES + "]", "--conf", "spark.ui.enabled=false"));
    arguments.addAll(List.of("--class", contender.mainClass(), "spark-internal"));
    arguments.addAll(contender.arguments().in(setting));
    Path log = folders.log(workload + " " + contender.name());
    ProcessBuilder builder =
        java(arguments, log)
            .directory(directory.toFile())
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()));
    PageCache.fill(setting.facts());
    PageCache.flush();

    long start = System.nanoTime();
    Process process = builder.start();
    long peak = 0;
    while (!process.waitFor(50, TimeUnit.MILLISECONDS)) {
      peak = Math.max(peak, peakMegabytes(process));
    }
    double seconds = (System.nanoTime() - start) / 1e9;
    if (process.exitValue() != 0) {
      throw new IOException(
          "%s ended with exit code %d: see %s"
              .formatted(contender.name(), process.exitValue(), log));
    }
    Path ownTime = directory.resolve("seconds");
    if (Files.exists(ownTime)) {
      seconds = Double.parseDouble(Files.readString(ownTime));
    }
    Path ownMemory = directory.resolve("megabytes");
    if (Files.exists(ownMemory)) {
      peak = Long.parseLong(Files.readString(ownMemory));
    }
    return new Run(seconds, peak, setting.output());
  }

  /** A JVM like this one, whose libraries' warnings start a new log. */
  static ProcessBuilder java(List<String> arguments, Path log) throws IOException {
    Files.deleteIfExists(log);
    Path scripts = Folders.PROJECT.resolve("scripts");
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.add("@" + scripts.resolve("jvm.options"));
    command.add("-XX:+UseParallelGC");
    command.add("-Dlog4j2.configurationFile=" + scripts.resolve("log4j2.properties"));
    command.add("-Ddimjoin.log.level=warn");
    command.addAll(arguments);
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().put("DIMJOIN_LOG", log.toString());
    builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    // Either would bring in a spark-defaults.conf.
    builder.environment().keySet().removeAll(List.of("SPARK_HOME", "SPARK_CONF_DIR"));
    return builder;
  }

  /** Rivals too take the HBase client from dimjoin.jar. */
  private String classPath(Contender contender) throws IOException {
    List<String> entries = new ArrayList<>();
    if (contender.role().isRival()) {
      entries.add(writeHBaseSite().toString());
    }
    entries.add(Folders.TARGET.resolve("dimjoin.jar").toString());
    entries.add(Files.readString(Folders.TARGET.resolve("spark.classpath")).strip());
    entries.add(Folders.TARGET.resolve("test-classes").toString());
    if (contender.role().isRival()) {
      entries.add(Folders.TARGET.resolve("connector") + "/*");
    }
    return String.join(File.pathSeparator, entries);
  }

  private Path writeHBaseSite() throws IOException {
    Path folder = Files.createDirectories(folders.run().resolve("conf"));
    Files.writeString(
        folder.resolve("hbase-site.xml"),
        """
        <configuration>
          <property><name>hbase.zookeeper.quorum</name><value>%s</value></property>
        </configuration>
        """
            .formatted(quorum));
    return folder;
  }

  private static long peakMegabytes(Process process) {
    try {
      return Files.readAllLines(Path.of("/proc", Long.toString(process.pid()), "status")).stream()
          .filter(line -> line.startsWith("VmHWM:"))
          .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) / 1024)
          .sum();
    } catch (IOException justEnded) {
      return 0;
    }
  }
}
