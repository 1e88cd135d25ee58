package io.dimjoin.bench;

import io.dimjoin.bench.Contender.Platform;
import io.dimjoin.bench.Contender.Role;
import io.dimjoin.testing.Python;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.duckdb.DuckDBDriver;
import org.jspecify.annotations.Nullable;

/**
 * Runs contenders as fresh processes, all in the same way.
 *
 * @param otherJar the dimjoin.jar of the contenders whose role is {@link Role#OTHER_JAR}
 * @param training the task whose classes go into class-data archives; null for no archives
 */
record Launcher(
    Folders folders,
    String quorum,
    String heap,
    List<String> jvmOptions,
    @Nullable Path otherJar,
    @Nullable Task training) {
  static final int CORES = 2;
  private static final String GC_LOG = "gc.log";
  private static final Pattern HEAP_AFTER_COLLECTION = Pattern.compile("->(\\d+)M");

  /** One finished process. Its output lasts until the next one starts. */
  record Run(double seconds, double cpuSeconds, long peakMegabytes, Path output) {}

  /** How these runs differ from those that may be reused and charted. */
  List<String> unusualOptions() {
    return Stream.concat(
            jvmOptions.stream(), Stream.of("--no-archive").filter(o -> training == null))
        .toList();
  }

  Run run(String workload, Contender contender) throws IOException, InterruptedException {
    List<String> options = new ArrayList<>();
    if (contender.platform() == Platform.SPARK || contender.platform() == Platform.CLUSTER) {
      options.add("@" + Folders.PROJECT.resolve("scripts/startup.options"));
    }
    options.addAll(jvmOptions);
    if (training != null && contender.platform() == Platform.SPARK) {
      // With -Xshare:on, an archive that does not fit is an error and not a slower run.
      options.addAll(List.of("-Xshare:on", "-XX:SharedArchiveFile=" + archive(contender)));
    }
    return run(workload, contender, options);
  }

  /**
   * An archive of the classes that this contender's kind of program loads for the training task,
   * made as {@code scripts/dimjoin} makes its own.
   */
  private Path archive(Contender contender) throws IOException, InterruptedException {
    Contender trainee =
        contender.mainClass().equals(HandWritten.class.getName())
            ? Contender.handWritten("hand-written", HandWritten.Way.GETS, training)
            : Contender.dimjoin(training);
    if (contender.name().equals(Contender.enrich(training).name())) {
      trainee = Contender.enrich(training);
    }
    if (contender.role() == Role.OTHER_JAR) {
      trainee = trainee.withOtherJar("other jar");
    }
    Path folder = Files.createDirectories(folders.root().resolve("archives"));
    Path archive = folder.resolve(trainee.name() + ".jsa");
    Path stamp = folder.resolve(trainee.name() + ".made-for");
    String state = jars(trainee) + Files.getLastModifiedTime(jar(trainee)) + Runtime.version();
    if (!Files.exists(stamp) || !Files.readString(stamp).equals(state)) {
      System.err.println("Making the class-data archive of " + trainee.name());
      Files.deleteIfExists(stamp);
      Path classes = folder.resolve("classes");
      run("archive", trainee, List.of("-XX:DumpLoadedClassList=" + classes));
      Path log = folders.log("archive");
      List<String> dump =
          List.of(
              "-Xshare:dump",
              "-XX:SharedClassListFile=" + classes,
              "-XX:SharedArchiveFile=" + archive,
              "-cp",
              jars(trainee));
      if (logged(java(dump, log), log).start().waitFor() != 0) {
        throw new IOException("the class-data archive could not be made: see " + log);
      }
      Files.writeString(stamp, state);
    }
    return archive;
  }

  private Run run(String workload, Contender contender, List<String> options)
      throws IOException, InterruptedException {
    Path directory = folders.run();
    FileUtils.deleteDirectory(directory.toFile());
    Files.createDirectories(directory);
    Contender.Setting setting =
        new Contender.Setting(
            quorum,
            contender.task().facts().prepare(folders),
            directory.resolve("output"),
            folders);
    try (SparkCluster cluster =
        contender.platform() == Platform.CLUSTER ? SparkCluster.start(folders) : null) {
      List<String> arguments = new ArrayList<>();
      arguments.add("-Xmx" + Objects.requireNonNullElse(contender.heap(), heap));
      arguments.addAll(options);
      arguments.addAll(program(contender, cluster));
      arguments.addAll(contender.arguments().in(setting));
      Path log = folders.log(workload + " " + contender.name());
      ProcessBuilder builder = logged(java(arguments, log), log).directory(directory.toFile());
      PageCache.fill(setting.facts());
      PageCache.flush();
      return time(builder, setting.output(), contender.name(), log);
    }
  }

  private List<String> program(Contender contender, @Nullable SparkCluster cluster)
      throws IOException {
    if (contender.platform() == Platform.JVM) {
      String driver =
          DuckDBDriver.class.getProtectionDomain().getCodeSource().getLocation().getPath();
      String classPath = driver + File.pathSeparator + Folders.TARGET.resolve("test-classes");
      return List.of("-cp", classPath, contender.mainClass());
    }
    List<String> words = new ArrayList<>();
    if (cluster != null) {
      // A small young generation is collected often, so the log follows the live heap closely.
      words.addAll(List.of("-Xmn48m", "-Xlog:gc:file=" + GC_LOG));
    }
    words.addAll(List.of("-cp", classPath(contender), "org.apache.spark.deploy.SparkSubmit"));
    words.addAll(List.of("--master", cluster == null ? "local[" + CORES + "]" : cluster.master()));
    List<String> settings = new ArrayList<>(List.of("spark.ui.enabled=false"));
    if (cluster != null) {
      settings.add("spark.executor.memory=" + SparkCluster.EXECUTOR_MEGABYTES + "m");
      settings.add("spark.executor.extraClassPath=" + jars(contender));
      settings.add("spark.executor.extraJavaOptions=-XX:+UseParallelGC");
      settings.add("spark.cores.max=" + CORES);
      settings.add("spark.scheduler.minRegisteredResourcesRatio=1");
    }
    settings.forEach(setting -> words.addAll(List.of("--conf", setting)));
    if (contender.mainClass().endsWith(".py")) {
      words.addAll(List.of("--conf", "spark.pyspark.python=" + Python.executable()));
      words.addAll(List.of("--py-files", jar(contender).toString(), contender.mainClass()));
    } else {
      words.addAll(List.of("--class", contender.mainClass(), "spark-internal"));
    }
    return words;
  }

  private Run time(ProcessBuilder builder, Path output, String name, Path log)
      throws IOException, InterruptedException {
    long start = System.nanoTime();
    Process process = builder.start();
    long peak = 0;
    Duration cpu = Duration.ZERO;
    while (!process.waitFor(50, TimeUnit.MILLISECONDS)) {
      peak = Math.max(peak, peakMegabytes(process));
      cpu = process.info().totalCpuDuration().orElse(cpu);
    }
    double seconds = (System.nanoTime() - start) / 1e9;
    if (process.exitValue() != 0) {
      throw new IOException(
          "%s ended with exit code %d: see %s".formatted(name, process.exitValue(), log));
    }
    Path ownTime = folders.run().resolve("seconds");
    if (Files.exists(ownTime)) {
      seconds = Double.parseDouble(Files.readString(ownTime));
    }
    Path ownMemory = folders.run().resolve("megabytes");
    if (Files.exists(ownMemory)) {
      peak = Long.parseLong(Files.readString(ownMemory));
    }
    Path collections = folders.run().resolve(GC_LOG);
    if (Files.exists(collections)) {
      peak =
          HEAP_AFTER_COLLECTION
              .matcher(Files.readString(collections))
              .results()
              .mapToLong(match -> Long.parseLong(match.group(1)))
              .max()
              .orElseThrow();
    }
    return new Run(seconds, cpu.toMillis() / 1e3, peak, output);
  }

  static ProcessBuilder logged(ProcessBuilder builder, Path log) {
    return builder
        .redirectErrorStream(true)
        .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()));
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

  private Path jar(Contender contender) {
    return contender.role() == Role.OTHER_JAR ? otherJar : Folders.TARGET.resolve("dimjoin.jar");
  }

  /** What a class-data archive covers. Rivals too take the HBase client from dimjoin.jar. */
  private String jars(Contender contender) throws IOException {
    return jar(contender)
        + File.pathSeparator
        + (contender.platform() == Platform.PYSPARK
            ? Python.sparkHome().resolve("jars") + "/*"
            : Files.readString(Folders.TARGET.resolve("spark.classpath")).strip());
  }

  private String classPath(Contender contender) throws IOException {
    List<String> entries = new ArrayList<>(List.of(jars(contender)));
    if (contender.mainClass().equals(HandWritten.class.getName()) || contender.role().isRival()) {
      entries.add(writeHBaseSite().toString());
    }
    entries.add(Folders.TARGET.resolve("test-classes").toString());
    if (contender.task().facts() instanceof InIceberg) {
      entries.add(InIceberg.runtime().toString());
    }
    // The connector is built for Spark 3.
    if ((contender.role() == Role.BASELINE || contender.role() == Role.REFERENCE)
        && contender.platform() != Platform.PYSPARK) {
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
