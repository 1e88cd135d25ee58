package io.dimjoin.bench;

import java.util.List;

/**
 * One contender's runs in one call of the benchmark: a line of the results file.
 *
 * @param heap the heap that the workload's contenders shared
 */
record Measurement(
    int version,
    String at,
    String workload,
    String contender,
    Contender.Role role,
    String heap,
    List<String> jvmOptions,
    List<Double> seconds,
    List<Double> cpuSeconds,
    long peakMegabytes,
    long outputBytes,
    ParquetTable.Checksum checksum) {
  static final int VERSION = 2;

  double median() {
    return median(seconds);
  }

  static double median(List<Double> values) {
    List<Double> sorted = values.stream().sorted().toList();
    return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
  }
}
