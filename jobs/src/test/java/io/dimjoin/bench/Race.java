package io.dimjoin.bench;

import static java.util.stream.Collectors.joining;

import io.dimjoin.bench.ParquetTable.Checksum;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Times one workload's contenders, compares their outputs, and prints the outcome. */
final class Race {
  private final Workload workload;
  private final Launcher launcher;
  private final Results results;
  private final Map<Contender, Measurement> measurements = new HashMap<>();

  Race(Workload workload, Launcher launcher, Results results) {
    this.workload = workload;
    this.launcher = launcher;
    this.results = results;
  }

  /**
   * Runs the starters in turn; the others are shown with their kept results, where they have any.
   */
  void run(List<Contender> starters, int rounds)
      throws IOException, InterruptedException, SQLException {
    for (int round = 0; round < rounds; round++) {
      for (Contender contender : starters) {
        if (round == 0 || contender.isRepeated()) {
          measure(contender);
        }
      }
    }
    for (Contender contender : workload.contenders()) {
      if (!starters.contains(contender) && contender.role().isRival()) {
        results
            .latest(workload.name(), contender.name(), launcher.heap())
            .ifPresent(kept -> measurements.put(contender, kept));
      }
    }
    List<Contender> finishers =
        workload.contenders().stream().filter(measurements::containsKey).toList();
    int compared = compareOutputs(finishers) + judge(finishers);
    for (Contender contender : starters) {
      results.add(measurements.get(contender));
    }
    print(finishers, starters, compared);
  }

  private void measure(Contender contender) throws IOException, InterruptedException, SQLException {
    Launcher.Run run = launcher.run(workload.name(), contender);
    System.err.printf(
        Locale.ROOT, "%s, %s: %.1f s%n", workload.name(), contender.name(), run.seconds());
    Measurement before = measurements.get(contender);
    List<Double> seconds = new ArrayList<>(before == null ? List.of() : before.seconds());
    seconds.add(run.seconds());
    List<Double> cpuSeconds = new ArrayList<>(before == null ? List.of() : before.cpuSeconds());
    cpuSeconds.add(run.cpuSeconds());
    Checksum checksum;
    long bytes;
    try (ParquetTable output = new ParquetTable(run.output())) {
      checksum = before == null ? output.checksum() : before.checksum();
      bytes = output.bytes();
    }
    measurements.put(
        contender,
        new Measurement(
            Measurement.VERSION,
            Instant.now().truncatedTo(ChronoUnit.SECONDS).toString(),
            workload.name(),
            contender.name(),
            contender.role(),
            launcher.heap(),
            launcher.unusualOptions(),
            seconds,
            cpuSeconds,
            Math.max(run.peakMegabytes(), before == null ? 0 : before.peakMegabytes()),
            bytes,
            checksum));
  }

  /** Returns how many outputs had an earlier one to be compared with. */
  private int compareOutputs(List<Contender> finishers) throws IOException {
    Map<String, Measurement> firstByFacts = new HashMap<>();
    for (Contender contender : finishers) {
      Measurement own = measurements.get(contender);
      Measurement first = firstByFacts.putIfAbsent(contender.task().facts().name(), own);
      if (first != null && !first.checksum().equals(own.checksum())) {
        // A rival's time is costly, and its checksum is what a corrected dimjoin must meet.
        for (Contender rival : finishers) {
          if (rival.role().isRival()) {
            results.add(measurements.get(rival));
          }
        }
        throw new IOException(
            "the outputs differ: %s has %s, and %s has %s"
                .formatted(first.contender(), first.checksum(), own.contender(), own.checksum()));
      }
    }
    return finishers.size() - firstByFacts.size();
  }

  /** Returns how many outputs were judged. */
  private int judge(List<Contender> finishers) throws IOException, SQLException {
    if (workload.judge() == null) {
      return 0;
    }
    for (Contender contender : finishers) {
      Checksum own = measurements.get(contender).checksum();
      try (var facts = new ParquetTable(contender.task().facts().prepare(launcher.folders()))) {
        Checksum expected = workload.judge().expected(facts, contender.task(), launcher.folders());
        if (!expected.equals(own)) {
          throw new IOException(
              "the output has %s, and DuckDB expects %s".formatted(own, expected));
        }
      }
    }
    return finishers.size();
  }

  private void print(List<Contender> finishers, List<Contender> starters, int compared) {
    Measurement dimjoin = measurements.get(workload.contenders().get(0));
    System.out.printf(
        "%n%-30s %9s %7s %7s %9s %10s %12s%n",
        workload.name(), "seconds", "ratio", "CPU, s", "peak MB", "output MB", "rows");
    for (Contender contender : finishers) {
      Measurement own = measurements.get(contender);
      System.out.printf(
          Locale.ROOT,
          "  %-28s %9.1f %7s %7.1f %,9d %,10.1f %,12d  %s%n",
          contender.name(),
          own.median(),
          dimjoin == null
              ? ""
              : String.format(Locale.ROOT, "%.2fx", own.median() / dimjoin.median()),
          Measurement.median(own.cpuSeconds()),
          own.peakMegabytes(),
          own.outputBytes() / 1e6,
          own.checksum().rows(),
          starters.contains(contender) ? runs(own) : "kept from " + own.at());
    }
    System.out.println(compared > 0 ? "  The outputs are equal." : "  No outputs were compared.");
    System.out.println("  Target: " + workload.target() + ".");
  }

  private static String runs(Measurement measurement) {
    return measurement.seconds().size() == 1
        ? ""
        : measurement.seconds().stream()
            .map(seconds -> String.format(Locale.ROOT, "%.1f", seconds))
            .collect(joining(", ", "median of ", ""));
  }
}
