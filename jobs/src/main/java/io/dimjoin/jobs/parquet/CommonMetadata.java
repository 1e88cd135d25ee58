package io.dimjoin.jobs.parquet;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Map;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.spark.sql.execution.datasources.parquet.SparkToParquetSchemaConverter;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/**
 * The Parquet summary file from which Spark takes a directory's schema. Without one it takes that
 * of the first data file, which lacks the columns added since.
 */
public final class CommonMetadata {
  public static final String NAME = ParquetFileWriter.PARQUET_COMMON_METADATA_FILE;

  private CommonMetadata() {}

  public static byte[] bytes(StructType columns) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    new OpenFile(new FSDataOutputStream(bytes, null))
        .start(new SparkToParquetSchemaConverter(new SQLConf()).convert(columns))
        .end(Map.of(Calendar.SPARK_SCHEMA, columns.json()));
    return bytes.toByteArray();
  }
}
