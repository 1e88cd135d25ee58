package io.dimjoin.hbase;

import io.dimjoin.DimjoinException;
import io.dimjoin.HBaseSettings;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.HConstants;
import org.jspecify.annotations.Nullable;

/**
 * One HBase as the driver sees it. Executors get this value, so they need no {@code hbase-site.xml}
 * of their own.
 *
 * @param properties whatever differs from Hadoop's and HBase's defaults
 * @param token what tasks show to a secured HBase; null where the JVM's own login serves
 */
public record Cluster(
    HBaseSettings settings, Map<String, String> properties, @Nullable DelegationToken token)
    implements Serializable {

  /** Lays the settings over Spark's Hadoop configuration, and that over {@code hbase-site.xml}. */
  public static Cluster of(HBaseSettings settings, Configuration hadoop) {
    Map<String, String> properties = new HashMap<>();
    addChosen(HBaseConfiguration.create(), properties);
    addChosen(hadoop, properties);
    properties.putAll(settings.properties());
    if (settings.quorum() != null) {
      properties.put(HConstants.ZOOKEEPER_QUORUM, settings.quorum());
    }
    // A scan that finds nothing for a while sends a sign of life at half of this time.
    long silence = Math.min(settings.timeout().toMillis(), HConstants.DEFAULT_HBASE_RPC_TIMEOUT);
    properties.putIfAbsent(HConstants.HBASE_RPC_TIMEOUT_KEY, Long.toString(silence));
    // These paths may hold ${user.name}, which is often another name on an executor.
    Configuration conf = new Cluster(settings, properties, null).configuration();
    properties.computeIfPresent(HConstants.HBASE_DIR, (key, unexpanded) -> conf.get(key));
    properties.compute(HConstants.TEMPORARY_FS_DIRECTORY_KEY, (key, unexpanded) -> conf.get(key));
    return new Cluster(settings, Map.copyOf(properties), null);
  }

  private static void addChosen(Configuration conf, Map<String, String> properties) {
    for (Map.Entry<String, String> entry : conf) {
      String[] sources = conf.getPropertySources(entry.getKey());
      if (sources == null || !sources[sources.length - 1].endsWith("-default.xml")) {
        properties.put(entry.getKey(), entry.getValue());
      }
    }
  }

  Cluster with(@Nullable DelegationToken token) {
    return new Cluster(settings, properties, token);
  }

  Configuration configuration() {
    Configuration conf = HBaseConfiguration.create();
    properties.forEach(conf::set);
    return conf;
  }

  /** HBase's default is this machine, which would look like a cluster that is down. */
  String quorum() {
    String quorum = properties.get(HConstants.ZOOKEEPER_QUORUM);
    if (quorum == null || quorum.isBlank()) {
      throw DimjoinException.invalid(
          "No HBase quorum is set. Set hbase.quorum, or put hbase-site.xml on the class path.");
    }
    return quorum;
  }

  /** Leaves out the properties, which may hold secrets. */
  @Override
  public String toString() {
    return "HBase at " + properties.get(HConstants.ZOOKEEPER_QUORUM);
  }
}
