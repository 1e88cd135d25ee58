package io.dimjoin.internal.hbase;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.commons.io.IOUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.security.UserGroupInformation;
import org.jspecify.annotations.Nullable;

/**
 * One user's connection to a cluster, which that user's tasks in a JVM share. An executor is never
 * told that a job has ended, so the connection closes once it has had no user for a few seconds.
 */
final class SharedConnection {
  private static final int IDLE_SECONDS = 5;
  private static final Map<Key, SharedConnection> OPEN = new HashMap<>();

  /** A connection acts as the user who opened it, so each user needs their own. */
  private record Key(
      Map<String, String> properties,
      String user,
      @Nullable DelegationToken token,
      UserGroupInformation caller) {}

  private final Key key;
  private final HBaseClientConfig cluster;
  private @Nullable Connection connection;
  private int users;
  private long acquisitions;

  private SharedConnection(Key key, HBaseClientConfig cluster) {
    this.key = key;
    this.cluster = cluster;
  }

  /** Opens nothing yet. Pair each call with {@link #release}. */
  static SharedConnection acquire(HBaseClientConfig cluster) {
    synchronized (OPEN) {
      SharedConnection shared =
          OPEN.computeIfAbsent(
              new Key(cluster.properties(), cluster.user(), cluster.token(), HBaseLogin.current()),
              key -> new SharedConnection(key, cluster));
      shared.users++;
      shared.acquisitions++;
      return shared;
    }
  }

  synchronized Connection get() throws IOException {
    if (connection == null) {
      cluster.checkTls();
      Configuration conf = cluster.configuration();
      DelegationToken token = cluster.token();
      connection =
          ConnectionFactory.createConnection(
              conf, token == null ? HBaseLogin.to(cluster, conf) : token.holder());
    }
    return connection;
  }

  /** Null if the cluster issues none. */
  @Nullable DelegationToken tokenForExecutors() throws IOException {
    Connection open = get();
    return DelegationToken.obtain(open, HBaseLogin.to(cluster, open.getConfiguration()));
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
      OPEN.remove(key);
    }
    synchronized (this) {
      IOUtils.closeQuietly(connection);
    }
  }
}
