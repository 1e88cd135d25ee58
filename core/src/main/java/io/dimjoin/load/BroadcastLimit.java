package io.dimjoin.load;

import org.apache.spark.SparkConf;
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
    SparkConf conf = context.getConf();
    long heap = Runtime.getRuntime().maxMemory();
    if (!context.isLocal()) {
      heap = Math.min(heap, conf.getSizeAsMb("spark.executor.memory", "1g") << 20);
    }
    long results = conf.getSizeAsBytes("spark.driver.maxResultSize", "1g");
    return Math.min(heap / SHARE_OF_HEAP, results > 0 ? Math.min(results / 4 * 3, MOST) : MOST);
  }
}
