package io.dimjoin.jobs.enrich;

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
  private final Map<String, Long> nanos = new LinkedHashMap<>();
  private final long created = System.nanoTime();
  private @Nullable SparkContext spark;
  private String label = "";
  private volatile String current = "start";

  /** Ends the step "start". From now on, Spark shows each step's jobs under the job file's name. */
  void endStart(SparkSession spark, String jobFile) {
    nanos.put(current, System.nanoTime() - created);
    this.spark = spark.sparkContext();
    this.label = "dimjoin " + jobFile + ": ";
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
