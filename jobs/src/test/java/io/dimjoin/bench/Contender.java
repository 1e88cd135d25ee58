package io.dimjoin.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A Spark application that carries out a task and leaves its result as Parquet. One that times a
 * part of its work itself writes that time to the file {@code seconds} in its working directory,
 * and that part's memory to {@code megabytes}.
 *
 * @param heap null for the heap that all contenders share
 */
record Contender(
    String name,
    Role role,
    Task task,
    @Nullable String heap,
    String mainClass,
    Arguments arguments) {
  enum Role {
    DIMJOIN,
    /** dimjoin again, under other conditions. */
    VARIANT,
    /** A rival; the fastest one gives the workload's ratio. */
    BASELINE,
    /** A rival that is shown for comparison only. */
    REFERENCE;

    boolean isRival() {
      return this == BASELINE || this == REFERENCE;
    }
  }

  /** Where one run finds things. Rivals also have the quorum in their {@code hbase-site.xml}. */
  record Setting(String quorum, Path facts, Path output, Path workingDirectory) {}

  interface Arguments {
    List<String> in(Setting setting) throws IOException;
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
          Path job = setting.workingDirectory().resolve("job.conf");
          Files.writeString(job, task.jobFile(setting.quorum(), setting.facts(), setting.output()));
          String last = days.get(days.size() - 1);
          return days.size() == 1
              ? List.of("run", job.toString(), "--day", last)
              : List.of("backfill", job.toString(), "--from", days.get(0), "--to", last);
        });
  }

  static Contender handWritten(String name, HandWritten.Way way, Task task) {
    return new Contender(
        name,
        way == HandWritten.Way.CONNECTOR ? Role.REFERENCE : Role.BASELINE,
        task,
        null,
        HandWritten.class.getName(),
        setting -> {
          List<String> arguments = new ArrayList<>();
          arguments.add(way.name());
          arguments.add(setting.facts().toString());
          arguments.add(setting.output().toString());
          arguments.add(String.join(",", task.facts().days()));
          task.lookups().forEach(lookup -> arguments.add(lookup.toArgument()));
          return arguments;
        });
  }

  Contender variant(String name, @Nullable String heap) {
    return new Contender(name, Role.VARIANT, task, heap, mainClass, arguments);
  }

  /** Those that are shown only for comparison, or only to finish, run once. */
  boolean isRepeated() {
    return role != Role.REFERENCE && heap == null;
  }
}
