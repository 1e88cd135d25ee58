package io.dimjoin.hbase;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.commons.io.IOUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.jspecify.annotations.Nullable;

/**
 * A JVM's one connection to a cluster, which its tasks share. An executor is never told that a job
 * has ended, so the connection closes once it has had no user for a few seconds.
 */
final class SharedConnection {
  private static final int IDLE_SECONDS = 5;
  private static final Map<Key, SharedConnection> OPEN = new HashMap<>();

  private record Key(Map<String, String> properties, @Nullable DelegationToken token) {
    Key(Cluster cluster) {
      this(cluster.properties(), cluster.token());
    }
  }

  private final Cluster cluster;
  private @Nullable Connection connection;
  private int users;
  private long acquisitions;

  private SharedConnection(Cluster cluster) {
    this.cluster = cluster;
  }

  /** Opens nothing yet. Pair each call with {@link #release}. */
  static SharedConnection acquire(Cluster cluster) {
    synchronized (OPEN) {
      SharedConnection shared =
          OPEN.computeIfAbsent(new Key(cluster), unused -> new SharedConnection(cluster));
      shared.users++;
      shared.acquisitions++;
      return shared;
    }
  }

  synchronized Connection get() throws IOException {
    if (connection == null) {
      Configuration conf = cluster.configuration();
      DelegationToken token = cluster.token();
      connection =
          ConnectionFactory.createConnection(
              conf, token == null ? Login.to(cluster, conf) : token.holder());
    }
    return connection;
  }

  /** Null where the cluster issues none. */
  @Nullable DelegationToken tokenForExecutors() throws IOException {
    Connection open = get();
    return DelegationToken.obtain(open, Login.to(cluster, open.getConfiguration()));
  }

  void release() {
    synchronized (OPEN) {
      long seen = acquisitions;
      if (--users == 0) {
        CompletableFuture.delayedExecutor(IDLE_SECONDS, TimeUnit.SECONDS)
            .execute(() -> closeIfUnusedSince(seen));
      }
    }
  }

  private void closeIfUnusedSince(long seen) {
    synchronized (OPEN) {
      if (acquisitions != seen) {
        return;
      }
      OPEN.remove(new Key(cluster));
    }
    synchronized (this) {
      IOUtils.closeQuietly(connection);
    }
  }
}
