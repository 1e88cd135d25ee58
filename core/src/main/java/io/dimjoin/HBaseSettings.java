package io.dimjoin;

import java.io.Serializable;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How to reach HBase and how much load to put on it. These settings win over {@code
 * hbase-site.xml}.
 *
 * @param quorum ZooKeeper's {@code host:port} list; null leaves it to {@code hbase-site.xml}
 * @param timeout how long HBase may give no answer before it counts as down
 * @param batchSize keys in one multi-get
 * @param maxRowsPerSecond for the whole job, however many executors it has; 0 is no limit
 * @param properties further settings of the HBase client
 */
public record HBaseSettings(
    @Nullable String quorum,
    Duration timeout,
    int batchSize,
    int maxRowsPerSecond,
    Map<String, String> properties)
    implements Serializable {

  /** Everything from {@code hbase-site.xml}. */
  public static final HBaseSettings DEFAULTS =
      new HBaseSettings(null, Duration.ofSeconds(30), 1000, 0, Map.of());

  public HBaseSettings {
    if (timeout.compareTo(Duration.ZERO) <= 0 || batchSize < 1 || maxRowsPerSecond < 0) {
      throw DimjoinException.invalid(
          "HBase's timeout and batch size must be above 0, and its rate limit must be 0 or more.");
    }
    properties = Map.copyOf(properties);
  }

  public static HBaseSettings of(String quorum) {
    return new HBaseSettings(quorum, DEFAULTS.timeout, DEFAULTS.batchSize, 0, Map.of());
  }

  public HBaseSettings withTimeout(Duration timeout) {
    return new HBaseSettings(quorum, timeout, batchSize, maxRowsPerSecond, properties);
  }

  public HBaseSettings withBatchSize(int batchSize) {
    return new HBaseSettings(quorum, timeout, batchSize, maxRowsPerSecond, properties);
  }

  public HBaseSettings withMaxRowsPerSecond(int maxRowsPerSecond) {
    return new HBaseSettings(quorum, timeout, batchSize, maxRowsPerSecond, properties);
  }

  /** With one more setting of the HBase client, such as {@code hbase.rootdir}. */
  public HBaseSettings withProperty(String name, String value) {
    Map<String, String> more = new HashMap<>(properties);
    more.put(name, value);
    return new HBaseSettings(quorum, timeout, batchSize, maxRowsPerSecond, more);
  }

  /** Leaves out the properties' values, which may be secrets. */
  @Override
  public String toString() {
    return "HBaseSettings[quorum=" + quorum + ", properties=" + properties.keySet() + "]";
  }
}
