package io.dimjoin.jobs.report;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/** Where a run's time goes, and what it is doing now. One thread works; any may look. */
public final class Steps {
  private final Map<String, Long> nanos = new LinkedHashMap<>();
  private final long created = System.nanoTime();
  private volatile String current = "start";

  /** Books the time so far as the start-up. */
  public void endStart() {
    nanos.put(current, System.nanoTime() - created);
  }

  /** Steps do not nest. Those of one name add up. */
  public <T> T time(String step, Supplier<T> work) {
    current = step;
    long start = System.nanoTime();
    try {
      return work.get();
    } finally {
      nanos.merge(step, System.nanoTime() - start, Long::sum);
    }
  }

  public void run(String step, Runnable work) {
    time(
        step,
        () -> {
          work.run();
          return step;
        });
  }

  public String current() {
    return current;
  }

  Map<String, Double> seconds() {
    Map<String, Double> seconds = new LinkedHashMap<>();
    nanos.forEach((step, time) -> seconds.put(step, Math.round(time / 1e6) / 1e3));
    return seconds;
  }
}
