package io.dimjoin.jobs.publish;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.io.DelegatingPositionOutputStream;
import org.apache.parquet.io.OutputFile;
import org.apache.parquet.io.PositionOutputStream;
import org.apache.spark.sql.execution.datasources.parquet.SparkToParquetSchemaConverter;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The Parquet summary file from which Spark takes a directory's schema. Without one it takes that
 * of the first data file, which lacks the columns added since.
 */
final class CommonMetadata {
  static final String NAME = ParquetFileWriter.PARQUET_COMMON_METADATA_FILE;

  private static final String SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata";

  private CommonMetadata() {}

  static byte[] bytes(TableRecord table) throws IOException {
    StructType columns =
        new StructType(
            Arrays.stream(table.schema().fields())
                .filter(field -> !table.partitionColumns().contains(field.name()))
                .toArray(StructField[]::new));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    ParquetFileWriter writer =
        new ParquetFileWriter(
            new InMemory(bytes),
            new SparkToParquetSchemaConverter(new SQLConf()).convert(columns),
            ParquetFileWriter.Mode.CREATE,
            /* rowGroupSize= */ 0,
            /* maxPaddingSize= */ 0,
            Integer.MAX_VALUE,
            Integer.MAX_VALUE,
            /* pageWriteChecksumEnabled= */ false);
    writer.start();
    writer.end(Map.of(SPARK_SCHEMA, columns.json()));
    return bytes.toByteArray();
  }

  private record InMemory(ByteArrayOutputStream bytes) implements OutputFile {
    @Override
    public PositionOutputStream create(long blockSizeHint) {
      return new DelegatingPositionOutputStream(bytes) {
        @Override
        public long getPos() {
          return bytes.size();
        }
      };
    }

    @Override
    public PositionOutputStream createOrOverwrite(long blockSizeHint) {
      return create(blockSizeHint);
    }

    @Override
    public boolean supportsBlockSize() {
      return false;
    }

    @Override
    public long defaultBlockSize() {
      return 0;
    }
  }
}
