package io.dimjoin.hbase;

import java.io.IOException;
import org.apache.hadoop.hbase.util.EnvironmentEdge;
import org.apache.hadoop.hbase.util.EnvironmentEdgeManager;

/**
 * HBase's clock, which one thread can set back to the time of a snapshot. A scanner decides by the
 * time at which it is opened which cells have expired, by their family's TTL or by their own. HBase
 * has one clock for the whole JVM, so other threads still get the time of the clock before this
 * one.
 */
record SnapshotClock(EnvironmentEdge real) implements EnvironmentEdge {
  private static final ThreadLocal<Long> STOPPED_AT = new ThreadLocal<>();

  static <T> T stoppedAt(long millis, Calls.Call<T> open) throws IOException {
    install();
    STOPPED_AT.set(millis);
    try {
      return open.run();
    } finally {
      STOPPED_AT.remove();
    }
  }

  private static synchronized void install() {
    if (!(EnvironmentEdgeManager.getDelegate() instanceof SnapshotClock)) {
      EnvironmentEdgeManager.injectEdge(new SnapshotClock(EnvironmentEdgeManager.getDelegate()));
    }
  }

  @Override
  public long currentTime() {
    Long stopped = STOPPED_AT.get();
    return stopped == null ? real.currentTime() : stopped;
  }
}
