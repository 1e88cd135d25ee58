package io.dimjoin.jobs.enrich;

import java.time.LocalDate;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.apache.commons.lang3.time.DurationFormatUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkStageInfo;
import org.apache.spark.api.java.JavaSparkStatusTracker;

/** Says every few seconds what a long run is doing, in plain lines that suit a scheduler's log. */
final class ProgressLog implements AutoCloseable {
  private static final int SECONDS_BETWEEN_LINES = 5;

  private final StepTimer steps;

  private final long started = System.nanoTime();
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(
          new BasicThreadFactory.Builder().namingPattern("dimjoin-progress").daemon(true).build());

  private String days = "";
  private long total;
  private long done;
  private long workStarted;
  private long expectedEnd;

  @SuppressWarnings("FutureReturnValueIgnored") // It runs until the timer is shut down.
  ProgressLog(StepTimer steps, Consumer<String> lines) {
    this.steps = steps;

    timer.scheduleWithFixedDelay(
        () -> lines.accept(line()), SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_LINES, TimeUnit.SECONDS);
  }

  /** Starts to estimate the time left, for this many bytes of facts. */
  synchronized void expect(long bytes) {
    total = bytes;
    done = 0;
    workStarted = System.nanoTime();
  }

  synchronized void at(LocalDate first, LocalDate last) {
    days = first + (first.equals(last) ? "" : " to " + last) + ": ";
  }

  synchronized void advance(long bytes) {
    done += bytes;
    if (done > 0) {
      expectedEnd =
          workStarted + (long) ((double) (System.nanoTime() - workStarted) * total / done);
    }
  }

  synchronized String line() {
    long now = System.nanoTime();
    StringBuilder line =
        new StringBuilder("[" + clock(now - started) + "] " + days + steps.current());
    int tasks = 0;
    int finished = 0;
    SparkContext spark = steps.spark();
    if (spark != null) {
      for (int id : spark.statusTracker().getActiveStageIds()) {
        SparkStageInfo stage = new JavaSparkStatusTracker(spark).getStageInfo(id);
        tasks += stage == null ? 0 : stage.numTasks();
        finished += stage == null ? 0 : stage.numCompletedTasks();
      }
    }
    if (tasks > 0) {
      line.append(", ").append(finished).append(" of ").append(tasks).append(" tasks done");
    }
    if (done > 0 && done < total) {
      line.append("; ").append(100 * done / total).append("% of the run, about ");
      line.append(clock(Math.max(0, expectedEnd - now))).append(" left");
    }
    return line.toString();
  }

  private static String clock(long nanos) {
    return DurationFormatUtils.formatDuration(TimeUnit.NANOSECONDS.toMillis(nanos), "H:mm:ss");
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }
}
