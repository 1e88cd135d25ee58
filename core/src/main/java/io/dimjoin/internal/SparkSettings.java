package io.dimjoin.internal;

import io.dimjoin.DimjoinException;
import java.time.ZoneId;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.storage.StorageLevel;

/** Reads what several parts need to know of Spark's settings. */
public final class SparkSettings {
  /** Lowers the most bytes of rows that a query's lookups broadcast. */
  public static final String BROADCAST_MAX_SIZE = "spark.dimjoin.broadcast.max-size";

  public static final String TIME_ZONE = "spark.sql.session.timeZone";

  private static final long SMALL_HEAP = 1536L << 20;
  private static final int MOST_SPLITS_FOR_A_TASK = 8;

  private SparkSettings() {}

  /** Splits are sized for whole rows, and each further task would meet most keys again. */
  public static int fewTasks(SparkContext context, int splits) {
    int cores = context.defaultParallelism();
    // A cluster that grows does so by the number of waiting tasks.
    return context.conf().getBoolean("spark.dynamicAllocation.enabled", false)
        ? splits
        : Math.min(splits, cores * Math.max(1, splits / MOST_SPLITS_FOR_A_TASK / cores));
  }

  public static JavaRDD<InternalRow> inFewTasks(JavaRDD<InternalRow> rows) {
    int tasks = fewTasks(rows.context(), rows.getNumPartitions());
    return tasks < rows.getNumPartitions() ? rows.coalesce(tasks) : rows;
  }

  /** A session's setting such as {@code 512m}, in bytes. */
  public static long size(SparkSession spark, String name, long unset) {
    String text = spark.conf().get(name, String.valueOf(unset));
    try {
      return JavaUtils.byteStringAsBytes(text);
    } catch (NumberFormatException e) {
      throw DimjoinException.invalid(
          "%s is '%s'. Write a size such as 512m.".formatted(name, text));
    }
  }

  public static ZoneId zone(SparkSession spark) {
    return DateTimeUtils.getZoneId(spark.conf().get(TIME_ZONE));
  }

  /** In a small heap, what Spark may fill with its cache leaves too little for the tasks. */
  public static StorageLevel cacheLevel(SparkContext context) {
    return executorHeap(context) < SMALL_HEAP
        ? StorageLevel.DISK_ONLY()
        : StorageLevel.MEMORY_AND_DISK();
  }

  /** In bytes. In local mode the driver is the executor. */
  public static long executorHeap(SparkContext context) {
    return context.isLocal()
        ? Runtime.getRuntime().maxMemory()
        : context.getConf().getSizeAsMb("spark.executor.memory", "1g") << 20;
  }
}
