package io.dimjoin.jobs.parquet;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.source.SourceFile;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.ChecksumException;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.CorruptDeltaByteArrays;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.FileMetaData;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetToSparkSchemaConverter;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Reads source files' footers on the driver. Thread-safe. */
public final class Footers {
  private static final int WINDOW_BYTES = 96 << 10;

  /**
   * All that a file's traits depend on, so that they are worked out once for thousands of files.
   */
  private record Kind(
      MessageType schema,
      @Nullable String sparkSchema,
      @Nullable String writer,
      Calendar calendar,
      Set<String> misencoded) {}

  private final Configuration conf;
  private final ParquetToSparkSchemaConverter converter;
  private final List<String> partitionColumns;
  private final Map<Kind, FileTraits> known = new ConcurrentHashMap<>();

  /**
   * @param partitionColumns are left out of the files' schemas: the directory's value counts
   */
  public Footers(SparkSession spark, Configuration conf, List<String> partitionColumns) {
    this.conf = conf;
    this.converter = new ParquetToSparkSchemaConverter(spark.sessionState().conf());
    this.partitionColumns = partitionColumns;
  }

  public Footer read(SourceFile file) {
    Path path = new Path(file.uri());
    ParquetMetadata footer = parse(path, file.length());
    FileMetaData meta = footer.getFileMetaData();
    if (meta.getEncryptionType() != FileMetaData.EncryptionType.UNENCRYPTED) {
      throw DimjoinException.dataRefused(
          path
              + " has encrypted columns, which dimjoin would write in the clear. It reads only plain Parquet.");
    }
    Kind kind =
        new Kind(
            meta.getSchema(),
            meta.getKeyValueMetaData().get(Calendar.SPARK_SCHEMA),
            meta.getCreatedBy(),
            Calendar.of(meta),
            misencoded(footer));
    var groups =
        footer.getBlocks().stream().mapToLong(BlockMetaData::getRowCount).summaryStatistics();
    return new Footer(
        groups.getSum(),
        Math.max(0, groups.getMax()),
        known.computeIfAbsent(kind, unused -> traits(kind, sparkSchema(path, footer))));
  }

  private ParquetMetadata parse(Path path, long length) {
    try (SourceInput input = new SourceInput(path, length, WINDOW_BYTES, conf);
        ParquetFileReader reader = open(input)) {
      return reader.getFooter();
    } catch (IOException | RuntimeException e) {
      String reason = ExceptionUtils.getRootCauseMessage(e);
      // Thrift's complaints about a garbled footer come wrapped in an IOException.
      if (e instanceof IOException
          && !(e instanceof ChecksumException)
          && !String.valueOf(e.getMessage()).startsWith("can not read class")) {
        throw DimjoinException.unavailable(
            "Could not read %s: %s. Try again once it is in place.".formatted(path, reason), e);
      }
      throw DimjoinException.dataRefused(
          "%s is not a readable Parquet file (%s). Repair it or move it out of the fact table."
              .formatted(path, reason));
    }
  }

  static ParquetFileReader open(SourceInput input) throws IOException {
    return ParquetFileReader.open(input, ParquetReadOptions.builder().build());
  }

  private StructType sparkSchema(Path path, ParquetMetadata footer) {
    try {
      return ParquetFileFormat.readSchemaFromFooter(
          new org.apache.parquet.hadoop.Footer(path, footer), converter);
    } catch (Exception e) {
      throw DimjoinException.dataRefused(
          "Spark cannot read the columns of %s: %s".formatted(path, e.getMessage()));
    }
  }

  /** Readers repair these pages only while the footer still names the old, faulty writer. */
  private static Set<String> misencoded(ParquetMetadata footer) {
    Set<String> columns = new HashSet<>();
    for (BlockMetaData group : footer.getBlocks()) {
      group.getColumns().stream()
          .filter(chunk -> chunk.getEncodings().contains(Encoding.DELTA_BYTE_ARRAY))
          .forEach(chunk -> columns.add(chunk.getPath().toArray()[0]));
    }
    return !columns.isEmpty()
            && CorruptDeltaByteArrays.requiresSequentialReads(
                footer.getFileMetaData().getCreatedBy(), Encoding.DELTA_BYTE_ARRAY)
        ? columns
        : Set.of();
  }

  private FileTraits traits(Kind kind, StructType schema) {
    Set<String> unsafe = new HashSet<>(kind.misencoded());
    Set<String> integerDecimals = new HashSet<>();
    boolean parquetMr = kind.writer() != null && kind.writer().startsWith("parquet-mr");
    for (ColumnDescriptor column : kind.schema().getColumns()) {
      PrimitiveType type = column.getPrimitiveType();
      PrimitiveTypeName stored = type.getPrimitiveTypeName();
      // Spark and Hive can be told to shift these by the zone's offset, by the writer's name.
      if (stored == PrimitiveTypeName.INT96 && !parquetMr) {
        unsafe.add(column.getPath()[0]);
      }
      if (type.getLogicalTypeAnnotation() instanceof DecimalLogicalTypeAnnotation
          && (stored == PrimitiveTypeName.INT32 || stored == PrimitiveTypeName.INT64)) {
        integerDecimals.add(column.getPath()[0]);
      }
    }
    List<StructField> data =
        Arrays.stream(schema.fields())
            .filter(field -> partitionColumns.stream().noneMatch(field.name()::equalsIgnoreCase))
            .toList();
    data.stream()
        .map(StructField::name)
        .filter(name -> !kind.schema().containsField(name))
        .forEach(unsafe::add);
    return new FileTraits(
        DataTypes.createStructType(data),
        kind.calendar(),
        Set.copyOf(unsafe),
        Set.copyOf(integerDecimals));
  }
}
