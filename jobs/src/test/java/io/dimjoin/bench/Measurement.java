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
    long peakMegabytes,
    ParquetTable.Checksum checksum) {
  static final int VERSION = 1;

  double median() {
    List<Double> sorted = seconds.stream().sorted().toList();
    return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
  }
}
