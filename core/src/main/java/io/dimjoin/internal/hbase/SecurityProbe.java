package io.dimjoin.internal.hbase;

import java.io.IOException;
import java.util.List;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.exceptions.ConnectionClosedException;
import org.apache.hadoop.hbase.zookeeper.ZKUtil;
import org.apache.hadoop.hbase.zookeeper.ZKWatcher;
import org.apache.zookeeper.KeeperException;

/**
 * Tells a secured HBase from one that is down. A secured one closes the connection of a client that
 * is not set up for Kerberos, and the client drops the reason and keeps trying.
 */
final class SecurityProbe {
  private static final int TIMEOUT_MILLIS = 5000;

  private SecurityProbe() {}

  static boolean needsKerberos(Connection connection) {
    return closesConnection(connection) && keepsTokenKeys(connection.getConfiguration());
  }

  private static boolean closesConnection(Connection connection) {
    try (Table meta =
        connection
            .getTableBuilder(TableName.META_TABLE_NAME, null)
            .setOperationTimeout(TIMEOUT_MILLIS)
            .build()) {
      meta.exists(new Get(new byte[1]));
      return false;
    } catch (IOException e) {
      return ExceptionUtils.indexOfType(e, ConnectionClosedException.class) >= 0;
    }
  }

  /** No proof alone: the node stays when security is turned off, or lets others in as well. */
  private static boolean keepsTokenKeys(Configuration conf) {
    try (ZKWatcher zooKeeper = new ZKWatcher(conf, "dimjoin", null)) {
      List<String> nodes =
          ZKUtil.listChildrenNoWatch(zooKeeper, zooKeeper.getZNodePaths().baseZNode);
      return nodes != null && nodes.contains("tokenauth");
    } catch (IOException | KeeperException e) {
      return false;
    }
  }
}
