package io.dimjoin.sql.scan;

import io.dimjoin.hbase.Source;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;

/** Ends the driver's hold on a table. Spark never tells a source that a plan is done with. */
public final class Leases {
  private Leases() {}

  /** Tasks need nothing of the driver's for a live table, but read a snapshot through its links. */
  public static void endAfterTasks(SparkContext context, Source source, Runnable close) {
    if (source.dimension().snapshot() == null) {
      close.run();
      return;
    }
    context.addSparkListener(
        new SparkListener() {
          @Override
          public void onApplicationEnd(SparkListenerApplicationEnd end) {
            close.run();
          }
        });
  }
}
