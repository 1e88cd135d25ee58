package io.dimjoin.jobs.output;

import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;

/**
 * A session's settings, which are known before Spark has started, and a way to get the session.
 *
 * @param session waits for Spark, so only an output that is a table calls it
 */
public record SparkAccess(SQLConf settings, Configuration hadoop, Supplier<SparkSession> session) {
  public static SparkAccess of(SparkSession spark) {
    return new SparkAccess(
        spark.sessionState().conf(), spark.sessionState().newHadoopConf(), () -> spark);
  }
}
