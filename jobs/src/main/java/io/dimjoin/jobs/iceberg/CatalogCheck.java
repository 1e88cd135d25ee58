package io.dimjoin.jobs.iceberg;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.TableLocation;
import org.apache.spark.sql.SparkSession;

/** Explains what a session lacks to open an Iceberg table. It loads without Iceberg's runtime. */
public final class CatalogCheck {
  private CatalogCheck() {}

  /** Call this before any class that uses Iceberg. */
  public static void require(SparkSession spark, TableLocation.Catalog table) {
    try {
      Class.forName(
          "org.apache.iceberg.spark.Spark3Util", false, CatalogCheck.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw DimjoinException.invalid(
          "Table %s needs Iceberg, which is not on the class path. Give spark-submit the iceberg-spark-runtime jar for your Spark with --jars or --packages; for scripts/dimjoin, put that option in DIMJOIN_SUBMIT_OPTS."
              .formatted(table));
    }
    if (spark.conf().getOption(table.setting()).isEmpty()) {
      throw DimjoinException.invalid(
          "Table %s is in the catalog '%s', which Spark does not know. Set %s and its options with --conf, or in the job file's spark block."
              .formatted(table, table.catalog(), table.setting()));
    }
  }
}
