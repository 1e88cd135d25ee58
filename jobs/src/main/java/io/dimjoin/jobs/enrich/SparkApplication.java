package io.dimjoin.jobs.enrich;

import io.dimjoin.DimjoinException;
import io.dimjoin.internal.table.SparkTable;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.TableDimensionSpec;
import io.dimjoin.jobs.config.TableLocation;
import java.io.File;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import org.slf4j.LoggerFactory;
import scala.Option;

/** The Spark session of one command: the JVM's default one, or else its own, which it stops. */
public record SparkApplication(SparkSession session, boolean own) implements AutoCloseable {

  public static SparkApplication of(SparkSession callers) {
    return new SparkApplication(callers, false);
  }

  public static SparkApplication start(Job job) {
    boolean hasQuery =
        job.dimensions().values().stream()
            .anyMatch(
                spec ->
                    spec instanceof TableDimensionSpec table
                        && table.table().kind() == SparkTable.Kind.QUERY);
    return hasQuery ? withAnyMetastore(job) : start(job, conf -> job.usesHive());
  }

  /** Also uses a metastore that the job does not need, if the site has one. */
  static SparkApplication withAnyMetastore(Job job) {
    return start(
        job,
        conf ->
            job.usesHive()
                || conf.contains("spark.hadoop.hive.metastore.uris")
                || conf.contains("spark.hive.metastore.uris")
                || conf.contains("spark.hadoop.javax.jdo.option.ConnectionURL")
                || new File("metastore_db").isDirectory()
                || SparkApplication.class.getResource("/hive-site.xml") != null);
  }

  private static SparkApplication start(Job job, Predicate<SparkConf> needsHive) {
    Option<SparkSession> running = SparkSession.getDefaultSession();
    if (running.isDefined()) {
      return new SparkApplication(running.get(), false);
    }
    SparkConf conf = new SparkConf();
    // What is passed to spark-submit wins over the job file.
    job.spark().forEach(conf::setIfMissing);
    conf.setIfMissing("spark.master", "local[*]");
    // It would write over our own progress lines.
    conf.setIfMissing("spark.ui.showConsoleProgress", "false");
    // By default spark-submit names an application after its main class.
    if (conf.get("spark.app.name", "io.dimjoin.").startsWith("io.dimjoin.")) {
      conf.setAppName("dimjoin " + job.file());
    }
    SparkSession.Builder builder = SparkSession.builder().config(conf);
    try {
      // A session would look at its SQL settings only on first use.
      SQLConf trial = new SQLConf();
      Stream.of(conf.getAll()).forEach(setting -> trial.setConfString(setting._1(), setting._2()));
      return new SparkApplication(
          (needsHive.test(conf) ? builder.enableHiveSupport() : builder).getOrCreate(), true);
    } catch (IllegalArgumentException e) {
      throw DimjoinException.invalid("Spark refused its settings: " + e.getMessage());
    } catch (IllegalAccessError e) {
      throw DimjoinException.invalid(
          "Spark cannot start in this JVM (%s). A standalone master in cluster mode leaves out the options that Spark needs on Java 17: give the lines of scripts/jvm.options with --driver-java-options."
              .formatted(e.getMessage()));
    }
  }

  /** The caller's session has its own Iceberg catalogs, which keep a table for a while. */
  void refresh(TableLocation output) {
    if (!own
        && output instanceof TableLocation.Catalog table
        && session.conf().getOption(table.setting()).isDefined()) {
      try {
        session.catalog().refreshTable(table.quoted());
      } catch (Exception | LinkageError e) {
        // The run has ended, and has said so if the table is absent or cannot be opened.
        LoggerFactory.getLogger(SparkApplication.class).info("Could not refresh {}", table, e);
      }
    }
  }

  @Override
  public void close() {
    if (own) {
      session.stop();
    }
  }
}
