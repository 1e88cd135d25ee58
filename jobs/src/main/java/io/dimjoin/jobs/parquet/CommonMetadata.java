package io.dimjoin.jobs.parquet;

import io.dimjoin.jobs.schema.TableSchema;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Map;
import org.apache.parquet.Version;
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

  /**
   * A column that Spark has no type for is given its physical type, so that Spark reads the table.
   */
  public static byte[] bytes(StructType columns) throws IOException {
    StructType forSpark = (StructType) TableSchema.physical(columns);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    new ParquetOutput(bytes)
        .finish(
            ParquetField.of(new SparkToParquetSchemaConverter(new SQLConf()).convert(forSpark)),
            Map.of(SparkTypes.SCHEMA_KEY, forSpark.json()),
            Version.FULL_VERSION);
    return bytes.toByteArray();
  }
}
