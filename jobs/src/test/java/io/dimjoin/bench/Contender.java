package io.dimjoin.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A program that carries out a task and leaves its result as Parquet. One that times a part of its
 * work itself writes that time to the file {@code seconds} in its working directory, and that
 * part's memory to {@code megabytes}.
 *
 * @param heap null for the heap that all contenders share
 */
record Contender(
    String name,
    Role role,
    Task task,
    @Nullable String heap,
    Platform platform,
    String mainClass,
    Arguments arguments) {
  enum Role {
    DIMJOIN,
    /** dimjoin again, under other conditions. */
    VARIANT,
    /** A rival; the fastest one gives the workload's ratio. */
    BASELINE,
    /** A rival that is timed like a baseline, but does not give the workload's ratio. */
    PEER,
    /** A rival that is shown for comparison only, and runs once. */
    REFERENCE,
    /** The first contender, run with the jar of {@code --against}. */
    OTHER_JAR;

    boolean isRival() {
      return this != DIMJOIN && this != VARIANT;
    }
  }

  enum Platform {
    /** Spark on the cores of this machine. */
    SPARK,
    /** The same, for a program that times only a part of its work, and so needs no quick start. */
    SELF_TIMED,
    /** Spark with two executor processes. The CPU time and peak heap are the driver's. */
    CLUSTER,
    /** The Spark that comes with PySpark, with no class-data archive. */
    PYSPARK,
    /** A JVM without Spark. */
    JVM
  }

  /** Where one run finds things. Rivals also have the quorum in their {@code hbase-site.xml}. */
  record Setting(String quorum, Path facts, Path output, Folders folders) {
    Path workingDirectory() {
      return folders.run();
    }
  }

  interface Arguments {
    List<String> in(Setting setting) throws IOException;
  }

  Contender(
      String name,
      Role role,
      Task task,
      @Nullable String heap,
      String mainClass,
      Arguments arguments) {
    this(name, role, task, heap, Platform.SPARK, mainClass, arguments);
  }

  static Contender dimjoin(Task task) {
    List<String> days = task.facts().days();
    return new Contender(
        "dimjoin",
        Role.DIMJOIN,
        task,
        null,
        "io.dimjoin.jobs.cli.Main",
        setting -> {
          Path job = writeJobFile(task, setting);
          String last = days.get(days.size() - 1);
          return days.size() == 1
              ? List.of("run", job.toString(), "--day", last)
              : List.of("backfill", job.toString(), "--from", days.get(0), "--to", last);
        });
  }

  private static Path writeJobFile(Task task, Setting setting) throws IOException {
    prepareFiles(task, setting.folders());
    return Files.writeString(
        setting.workingDirectory().resolve("job.conf"),
        task.jobFile(setting.quorum(), setting.facts(), setting.output(), setting.folders()));
  }

  /** The hand-written job's read and write, with dimjoin's {@code enrich} between them. */
  static Contender enrich(Task task) {
    Contender byHand = handWritten("", HandWritten.Way.DIMJOIN_ENRICH, task);
    return new Contender(
        "dimjoin enrich",
        Role.DIMJOIN,
        task,
        null,
        byHand.mainClass,
        setting -> {
          writeJobFile(task, setting);
          return byHand.arguments.in(setting);
        });
  }

  /**
   * @param main a main class, or a Python file that takes the same arguments as this contender
   */
  Contender onPySpark(String main) {
    return new Contender(name, role, task, heap, Platform.PYSPARK, main, arguments);
  }

  static Contender handWritten(String name, HandWritten.Way way, Task task) {
    return new Contender(
        name,
        switch (way) {
          case CONNECTOR -> Role.REFERENCE;
          case DIMJOIN_SQL -> Role.VARIANT;
          default -> Role.BASELINE;
        },
        task,
        null,
        HandWritten.class.getName(),
        setting -> {
          prepareFiles(task, setting.folders());
          List<String> arguments = new ArrayList<>();
          arguments.add(way.name());
          arguments.add(setting.facts().toString());
          arguments.add(setting.output().toString());
          arguments.add(String.join(",", task.facts().days()));
          arguments.add(setting.folders().dimension(task.lookups().get(0)).toString());
          task.lookups().forEach(lookup -> arguments.add(lookup.toArgument()));
          return arguments;
        });
  }

  private static void prepareFiles(Task task, Folders folders) throws IOException {
    for (Lookup lookup : task.lookups()) {
      if (lookup.isFile()) {
        DuckDb.prepare(lookup, folders);
      }
    }
  }

  Contender variant(String name, @Nullable String heap) {
    return new Contender(name, Role.VARIANT, task, heap, platform, mainClass, arguments);
  }

  Contender withOtherJar(String name) {
    return new Contender(name, Role.OTHER_JAR, task, heap, platform, mainClass, arguments);
  }

  /** The command line on a cluster, with a broadcast limit. */
  static Contender onCluster(String name, Role role, Task task, long broadcastBytes) {
    Contender local = dimjoin(task);
    return new Contender(
        name,
        role,
        task,
        null,
        Platform.CLUSTER,
        local.mainClass,
        setting -> {
          List<String> arguments = new ArrayList<>(local.arguments.in(setting));
          arguments.add("--set=broadcast.max-size=" + Math.max(1, broadcastBytes >> 10) + "k");
          return arguments;
        });
  }

  /** Those that are shown only for comparison, or only to finish, run once. */
  boolean isRepeated() {
    return role != Role.REFERENCE && (role != Role.VARIANT || heap == null);
  }
}
