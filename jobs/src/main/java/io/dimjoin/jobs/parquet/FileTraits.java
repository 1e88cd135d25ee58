package io.dimjoin.jobs.parquet;

import io.dimjoin.DimjoinException;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.StructType;

/**
 * What decides how Spark must read a file.
 *
 * @param schema the file's columns, under the table's names
 * @param storedNames the names in the file, if they differ because the table is read by position
 * @param readOptions for Spark's Parquet reader
 * @param rowReaderColumns those that Spark's vectorized reader cannot decode
 * @param unreadable the columns that Spark cannot decode at all, each with the cause
 */
public record FileTraits(
    StructType schema,
    Map<String, String> storedNames,
    Map<String, String> readOptions,
    Set<String> rowReaderColumns,
    Map<String, String> unreadable) {

  /** Refuses a column of this file that Spark would fail on. */
  public void requireReadable(String column, Path file) {
    String cause = unreadable.get(column);
    if (cause != null) {
      throw cannotDecode(column, file, cause);
    }
  }

  static DimjoinException cannotDecode(String column, Object file, String cause) {
    return DimjoinException.dataRefused(
        "Column '%s' of %s must be decoded, but %s.".formatted(column, file, cause));
  }
}
