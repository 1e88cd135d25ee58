package io.dimjoin.jobs.config;

import java.time.format.DateTimeFormatter;
import java.util.List;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * The {@code fact} block.
 *
 * @param partitionBy null where the job file is silent
 * @param requiredHours how many distinct hours each app's day must have; 0 asks for none
 * @param select empty keeps every column
 */
public record FactSpec(
    Location location,
    @Nullable List<String> partitionBy,
    String dayColumn,
    DateTimeFormatter dayFormat,
    int requiredHours,
    boolean requiresSuccessFile,
    List<LocatedText> select,
    List<LocatedText> drop,
    @Nullable LocatedText where) {

  /** Those of a directory whose job file names none. A table knows its own. */
  public static final List<String> DEFAULT_PARTITIONS = List.of("app_id", "day", "hour");

  /** The metastore has one spelling for a day column of type date, whatever the job's format. */
  public DateTimeFormatter dayFormatFor(DataType column) {
    return column.equals(DataTypes.DateType) ? DateTimeFormatter.ISO_LOCAL_DATE : dayFormat;
  }
}
