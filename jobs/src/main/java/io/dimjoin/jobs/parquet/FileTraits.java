package io.dimjoin.jobs.parquet;

import java.util.Map;
import java.util.Set;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.format.CompressionCodec;
import org.apache.spark.sql.types.StructType;

/**
 * What decides how Spark must read a file.
 *
 * @param schema the file's columns, under the table's names
 * @param storedNames the names in the file, if they differ because the table is read by position
 * @param readOptions for Spark's Parquet reader
 * @param rowReaderColumns those that Spark's vectorized reader cannot decode
 * @param missingCodecs the columns that cannot be decompressed, each with its codec
 */
public record FileTraits(
    StructType schema,
    Map<String, String> storedNames,
    Map<String, String> readOptions,
    Set<String> rowReaderColumns,
    Map<String, CompressionCodec> missingCodecs) {

  /** Refuses a column of this file that Spark would fail on. */
  public void requireReadable(String column, Path file) {
    CompressionCodec codec = missingCodecs.get(column);
    if (codec != null) {
      throw ChunkPageReader.missingCodec(file, column, codec);
    }
  }
}
