package io.dimjoin.internal.hbase;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Holds one task under its share of a rate limit, in every second and not just on average. A
 * request is at most a tenth of a second's rows, and waits for their share of time before it is
 * sent, so a task that follows another cannot double the rate.
 *
 * @param rowsPerSecond 0 is no limit
 */
record ReadRateLimiter(double rowsPerSecond) {
  /** Leaves room in any one second for the request that began just before it. */
  private static final double MARGIN = 1.12;

  boolean isLimited() {
    return rowsPerSecond > 0;
  }

  int largestRequest() {
    return isLimited() ? (int) Math.max(1, rowsPerSecond / 10) : Integer.MAX_VALUE;
  }

  void await(int rows) {
    if (isLimited()) {
      long end =
          System.nanoTime() + (long) (TimeUnit.SECONDS.toNanos(rows) * MARGIN / rowsPerSecond);
      while (System.nanoTime() - end < 0 && !Thread.currentThread().isInterrupted()) {
        LockSupport.parkNanos(end - System.nanoTime());
      }
    }
  }
}
