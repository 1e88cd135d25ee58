package io.dimjoin.jobs.enrich;

import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * Measures the time of a run's steps. One thread runs the steps; any thread may call {@link
 * #current}.
 */
final class StepTimer {
  private static final String START = "start";

  private final Map<String, Long> nanos = new LinkedHashMap<>();
  private final long created = System.nanoTime();
  private volatile @Nullable SparkContext spark;
  private String label = "";
  private volatile String current = START;

  /** Ends the step "start", except for a later wait for Spark. */
  void endStart(String jobFile) {
    nanos.put(START, System.nanoTime() - created);
    this.label = "dimjoin " + jobFile + ": ";
  }

  /**
   * From now on, Spark shows each step's jobs under the job file's name.
   *
   * @param waited how long the current step has waited for Spark, which counts as "start"
   */
  void useSpark(SparkSession session, Duration waited) {
    this.spark = session.sparkContext();
    if (!current.equals(START)) {
      describeJobs(label + current);
      nanos.merge(current, -waited.toNanos(), Long::sum);
    }
    nanos.merge(START, waited.toNanos(), Long::sum);
  }

  /** Null until Spark has started. */
  @Nullable SparkContext spark() {
    return spark;
  }

  /** Steps do not nest. Those of one name add up. */
  <T> T time(String step, Supplier<T> work) {
    current = step;
    long start = System.nanoTime();
    String callers = describeJobs(label + step);
    try {
      return work.get();
    } finally {
      describeJobs(callers);
      nanos.merge(step, System.nanoTime() - start, Long::sum);
    }
  }

  /** Sets the description of this thread's Spark jobs, and returns the one before. */
  private @Nullable String describeJobs(@Nullable String description) {
    SparkContext spark = this.spark;
    if (spark == null) {
      return null;
    }
    String before = spark.getLocalProperty("spark.job.description");
    spark.setJobDescription(description);
    return before;
  }

  void run(String step, Runnable work) {
    time(
        step,
        () -> {
          work.run();
          return step;
        });
  }

  String current() {
    return current;
  }

  Map<String, Double> seconds() {
    Map<String, Double> seconds = new LinkedHashMap<>();
    nanos.forEach((step, time) -> seconds.put(step, Math.round(time / 1e6) / 1e3));
    return Collections.unmodifiableMap(seconds);
  }
}
