package io.dimjoin.jobs.parquet;

import java.util.Map;
import org.apache.parquet.hadoop.metadata.FileMetaData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * How a file counts days before 1582 and times before 1900. The footer says so for the whole file,
 * so old and new date columns can share a file only where they agree.
 */
public enum Calendar {
  /** Marked by Spark 3.1 or later as being in the calendar that we write. */
  CURRENT,
  /** Marked by Spark in another way, which Spark's reader follows by itself. */
  MARKED_OLD,
  /** Unmarked, and from Spark 2 or Hive, which used the Julian calendar for old dates. */
  UNMARKED_HYBRID,
  /** Unmarked, and from a writer that follows the Parquet format's Gregorian calendar. */
  UNMARKED_GREGORIAN;

  static final String SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata";

  static Calendar of(FileMetaData file) {
    Map<String, String> keys = file.getKeyValueMetaData();
    String version = keys.get("org.apache.spark.version");
    if (version != null) {
      // Compared as text, because Spark's reader does.
      return version.compareTo("3.1.0") < 0
              || keys.containsKey("org.apache.spark.legacyDateTime")
              || keys.containsKey("org.apache.spark.legacyINT96")
          ? MARKED_OLD
          : CURRENT;
    }
    boolean oldHive =
        file.getSchema().getName().equals("hive_schema")
            && !Boolean.parseBoolean(keys.get("writer.date.proleptic"));
    return oldHive || keys.containsKey(SPARK_SCHEMA) ? UNMARKED_HYBRID : UNMARKED_GREGORIAN;
  }

  /** The rebase mode for Spark's reader, which only unmarked files need. */
  public String rebaseMode() {
    return this == UNMARKED_HYBRID ? "LEGACY" : "CORRECTED";
  }

  static boolean concerns(DataType type) {
    return type.existsRecursively(
        leaf -> leaf.equals(DataTypes.DateType) || leaf.equals(DataTypes.TimestampType));
  }
}
