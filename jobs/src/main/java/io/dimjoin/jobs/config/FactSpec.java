package io.dimjoin.jobs.config;

import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.util.List;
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
    List<Located> select,
    List<Located> drop,
    @Nullable Located where) {

  /** Those of a directory whose job file names none. A table knows its own. */
  public static final List<String> DEFAULT_PARTITIONS = List.of("app_id", "day", "hour");

  /** The day as its partition spells it. */
  public String spell(LocalDate day) {
    return dayFormat.format(day);
  }
}
