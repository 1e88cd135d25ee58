package io.dimjoin.load;

import io.dimjoin.spark.Settings;
import org.apache.spark.api.java.JavaSparkContext;

/** How many bytes of rows can be broadcast without running out of memory. */
public final class BroadcastLimit {
  /**
   * The driver holds the rows, their serialized form, Spark's hash table, which grows by doubling,
   * and its serialized form; in local mode, the tasks' copies too.
   */
  private static final int SHARE_OF_HEAP = 10;

  /** Well below Spark's own limit of 8 GiB for the hash table. */
  private static final long MOST = 2L << 30;

  private BroadcastLimit() {}

  /**
   * A tenth of the smaller of the driver's and an executor's heap, within the result-size limit.
   */
  public static long safe(JavaSparkContext context) {
    long heap = Math.min(Runtime.getRuntime().maxMemory(), Settings.executorHeap(context.sc()));
    long results = context.getConf().getSizeAsBytes("spark.driver.maxResultSize", "1g");
    return Math.min(heap / SHARE_OF_HEAP, results > 0 ? Math.min(results / 4 * 3, MOST) : MOST);
  }
}
