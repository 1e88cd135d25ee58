package io.dimjoin.internal.hbase;

import java.io.IOException;
import org.apache.hadoop.hbase.util.EnvironmentEdge;
import org.apache.hadoop.hbase.util.EnvironmentEdgeManager;

/**
 * HBase's clock, which one thread can set back to the time of a snapshot. A scanner decides by the
 * time at which it is opened which cells have expired, by their family's TTL or by their own. HBase
 * has one clock for the whole JVM, so this one is installed only while a scanner is being opened,
 * and other threads still get the real time.
 */
record SnapshotClock(EnvironmentEdge real) implements EnvironmentEdge {
  private static final ThreadLocal<Long> STOPPED_AT = new ThreadLocal<>();
  private static int users;

  static <T> T stoppedAt(long millis, HBaseCalls.Call<T> open) throws IOException {
    install();
    STOPPED_AT.set(millis);
    try {
      return open.run();
    } finally {
      STOPPED_AT.remove();
      uninstall();
    }
  }

  private static synchronized void install() {
    users++;
    if (!(EnvironmentEdgeManager.getDelegate() instanceof SnapshotClock)) {
      EnvironmentEdgeManager.injectEdge(new SnapshotClock(EnvironmentEdgeManager.getDelegate()));
    }
  }

  private static synchronized void uninstall() {
    if (--users == 0 && EnvironmentEdgeManager.getDelegate() instanceof SnapshotClock clock) {
      EnvironmentEdgeManager.injectEdge(clock.real);
    }
  }

  @Override
  public long currentTime() {
    Long stopped = STOPPED_AT.get();
    return stopped == null ? real.currentTime() : stopped;
  }
}
