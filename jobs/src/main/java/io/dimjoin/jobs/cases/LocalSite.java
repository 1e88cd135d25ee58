package io.dimjoin.jobs.cases;

import io.dimjoin.internal.hbase.LocalHBase;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.SparkSession;

/**
 * The HBase and the Spark of a {@link LocalJvm}, which last as long as it does. Spark's catalog is
 * in memory.
 *
 * @param folder holds all their files
 */
public record LocalSite(Path folder, LocalHBase hbase, SparkSession spark) {
  private static final String WAREHOUSE = "warehouse";

  /** What a {@link LocalJvm} is started for. */
  public interface Work {
    /** Returns the exit code. */
    int on(LocalSite site) throws IOException;
  }

  /** The main method of a {@link LocalJvm}: starts the site, does the work and ends the JVM. */
  public static void run(Work work) {
    Path folder = LocalJvm.enter();
    int exitCode = 1;
    try {
      exitCode = work.on(start(folder));
    } catch (Exception | Error failure) {
      System.err.print(ExceptionUtils.getStackTrace(failure));
    } finally {
      // HBase's threads would keep the JVM alive.
      LocalJvm.leave(folder, exitCode);
    }
  }

  /** HBase's start is mostly waiting, in which time Spark starts and does its slow first query. */
  private static LocalSite start(Path folder) throws InterruptedException, ExecutionException {
    // An Admin polls for the end of a change, at pauses that start from this one.
    FutureTask<LocalHBase> hbase =
        new FutureTask<>(
            () -> LocalHBase.start(folder.resolve("hbase"), Map.of("hbase.client.pause", "10")));
    new Thread(hbase, "start HBase").start();
    SparkSession spark =
        SparkSession.builder()
            .master("local[2]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.sql.catalogImplementation", "in-memory")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.warehouse.dir", "file:" + folder.resolve(WAREHOUSE))
            .getOrCreate();
    String first = folder.resolve("first").toString();
    spark.sql("select 'a' as a, 'b' as b").write().partitionBy("b").parquet(first);
    spark.read().parquet(first).collectAsList();
    return new LocalSite(folder, hbase.get(), spark);
  }

  /** Where the catalog puts its tables. */
  public Path warehouse() {
    return folder.resolve(WAREHOUSE);
  }
}
