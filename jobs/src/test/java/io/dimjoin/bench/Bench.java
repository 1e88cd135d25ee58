package io.dimjoin.bench;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.stream.Collectors.toSet;

import io.dimjoin.bench.Contender.Platform;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The command line behind {@code scripts/bench}. */
@Command(
    name = "scripts/bench",
    sortOptions = false,
    description = {
      "Times dimjoin and its rivals on the same generated data.",
      "Data, logs and results are kept in $DIMJOIN_BENCH_DIR (default: jobs/target/bench).",
      "enrich-python needs $DIMJOIN_PYTHON, a Python with PySpark (default: the one of .ci/run)."
    })
public final class Bench implements Callable<Integer> {
  enum Side {
    DIMJOIN,
    BASELINES
  }

  @Spec CommandSpec spec;

  @Parameters(
      arity = "1..*",
      paramLabel = "WORKLOAD",
      description = {
        "Workloads to time, or all.",
        "prepare [WORKLOAD...] only makes the data.",
        "chart draws docs/performance.svg."
      })
  List<String> words;

  @Option(names = "--runs", paramLabel = "N", description = "Rounds; the median counts.")
  int runs = 1;

  @Option(
      names = "--reuse-baselines",
      description = "Runs only those rivals that have no kept result.")
  boolean reuseBaselines;

  @Option(names = "--only", paramLabel = "SIDE", description = "dimjoin or baselines.")
  Side only;

  @Option(names = "--no-extras", description = "Leaves out the 1 GB run and the connector.")
  boolean noExtras;

  @Option(names = "--against", paramLabel = "JAR", description = "Also times another dimjoin.jar.")
  Path otherJar;

  @Option(names = "--no-archive", description = "Gives no contender a class-data archive.")
  boolean noArchive;

  @Option(names = "--heap", paramLabel = "SIZE", description = "For all contenders (default: 6g).")
  String heap = "6g";

  @Option(
      names = "--jvm",
      paramLabel = "OPTION",
      description = "A further JVM option, such as a profiler's.")
  List<String> jvmOptions = new ArrayList<>();

  @Option(names = "--scale", paramLabel = "FACTOR", description = "Shrinks the data, e.g. 0.01.")
  double factor = 1;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Shows this help.")
  boolean help;

  public static void main(String[] args) {
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(() -> ProcessHandle.current().children().forEach(ProcessHandle::destroy)));
    System.exit(
        new CommandLine(new Bench()).setCaseInsensitiveEnumValuesAllowed(true).execute(args));
  }

  @Override
  public Integer call() throws InterruptedException, SQLException {
    if (otherJar != null && !Files.isRegularFile(otherJar)) {
      throw new ParameterException(spec.commandLine(), "--against: there is no file " + otherJar);
    }
    if (runs < 1 || !(factor >= 0.001 && factor <= 100)) {
      throw new ParameterException(
          spec.commandLine(), "--runs starts at 1, and --scale goes from 0.001 to 100");
    }
    Scale scale = new Scale(factor);
    try {
      Folders folders = Folders.create(scale);
      try (FileChannel lock = FileChannel.open(folders.root().resolve("lock"), CREATE, WRITE)) {
        if (lock.tryLock() == null) {
          throw new IOException("another benchmark is using " + folders.root());
        }
        switch (words.get(0)) {
          case "chart" -> chart(folders, scale);
          case "prepare" ->
              prepare(workloads(words.subList(1, words.size()), scale), folders, scale);
          default -> {
            return time(workloads(words, scale), folders, scale) ? 0 : 1;
          }
        }
        return 0;
      }
    } catch (IOException e) {
      System.err.println("bench: " + e.getMessage());
      return 1;
    }
  }

  private List<Workload> workloads(List<String> names, Scale scale) {
    List<Workload> all = Workload.all(scale);
    if (names.isEmpty() || names.equals(List.of("all"))) {
      return all;
    }
    List<String> known = all.stream().map(Workload::name).toList();
    List<Workload> chosen = new ArrayList<>();
    for (String name : names) {
      // "sql" stands for sql-in, sql-join and sql-scan, but "wide" only for itself.
      String pattern = Pattern.quote(name) + (known.contains(name) ? "" : "-.*");
      if (!chosen.addAll(all.stream().filter(w -> w.name().matches(pattern)).toList())) {
        throw new ParameterException(
            spec.commandLine(),
            "No workload is called " + name + ". There are: " + String.join(", ", known));
      }
    }
    return chosen;
  }

  private static void prepare(List<Workload> workloads, Folders folders, Scale scale)
      throws IOException, SQLException {
    for (Facts facts : tasks(workloads).map(Task::facts).distinct().toList()) {
      try (ParquetTable table = new ParquetTable(facts.prepare(folders))) {
        System.out.printf("%-16s %s%n", facts.name(), table.shape(Devices.at(scale)));
      }
    }
    for (Workload workload : workloads) {
      for (Contender contender : workload.contenders()) {
        if (contender.platform() == Platform.JVM
            || contender.platform() == Platform.CLUSTER
            || contender.task().lookups().stream()
                .anyMatch(lookup -> lookup.isFile() || lookup.isAsOf())) {
          DuckDb.query(contender.task(), folders);
        }
      }
    }
    HBaseProcess.start(folders, scale, tables(workloads)).close();
  }

  /** Goes on after a workload fails, and returns whether none did. */
  private boolean time(List<Workload> workloads, Folders folders, Scale scale)
      throws IOException, InterruptedException, SQLException {
    Results results = new Results(folders.results());
    boolean succeeded = true;
    Path jar = otherJar == null ? null : otherJar.toAbsolutePath();
    // Kept results of another jar must not be taken for this one's.
    String jarName =
        jar == null
            ? null
            : "other jar " + DigestUtils.sha256Hex(Files.readAllBytes(jar)).substring(0, 8);
    Task training = noArchive ? null : Workload.tiny(scale);
    Set<String> tables = new TreeSet<>(tables(workloads));
    if (training != null) {
      training.lookups().forEach(lookup -> tables.add(lookup.table()));
    }
    try (HBaseProcess hbase = HBaseProcess.start(folders, scale, tables)) {
      Launcher launcher = new Launcher(folders, hbase.quorum(), heap, jvmOptions, jar, training);
      for (Workload listed : workloads) {
        Workload workload = jarName == null ? listed : listed.against(jarName);
        try {
          new Race(workload, launcher, results).run(starters(workload, results), runs);
        } catch (IOException e) {
          System.err.println("bench: " + workload.name() + ": " + e.getMessage());
          succeeded = false;
        }
      }
    }
    return succeeded;
  }

  private List<Contender> starters(Workload workload, Results results) throws IOException {
    List<Contender> starters = new ArrayList<>();
    for (Contender contender : workload.contenders()) {
      boolean rival = contender.role().isRival();
      boolean otherSide = only == (rival ? Side.DIMJOIN : Side.BASELINES);
      boolean kept =
          rival
              && reuseBaselines
              && results.latest(workload.name(), contender.name(), heap).isPresent();
      if (!otherSide && !kept && (contender.isRepeated() || !noExtras)) {
        starters.add(contender);
      }
    }
    return starters;
  }

  /** A trial at another scale stays out of the manual. */
  private void chart(Folders folders, Scale scale) throws IOException {
    Path folder = scale.factor() == 1 ? Folders.PROJECT.resolve("docs") : folders.root();
    String svg = Chart.draw(Workload.all(scale), new Results(folders.results()), heap);
    System.out.println(Files.writeString(folder.resolve("performance.svg"), svg));
  }

  private static Stream<Task> tasks(List<Workload> workloads) {
    return workloads.stream()
        .flatMap(workload -> workload.contenders().stream())
        .map(Contender::task);
  }

  private static Set<String> tables(List<Workload> workloads) {
    return tasks(workloads)
        .flatMap(task -> task.lookups().stream())
        .filter(lookup -> !lookup.isFile())
        .map(Lookup::table)
        .collect(toSet());
  }
}
