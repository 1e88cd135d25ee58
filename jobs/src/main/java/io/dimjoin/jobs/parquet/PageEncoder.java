package io.dimjoin.jobs.parquet;

import java.io.Closeable;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.ColumnWriteStore;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.column.page.PageWriteStore;
import org.apache.parquet.hadoop.CodecFactory;
import org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.parquet.hadoop.ParquetOutputFormat;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.schema.MessageType;
import org.apache.spark.sql.execution.datasources.parquet.ParquetWriteSupport;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;

/** Encodes pages with the session's codec and page sizes. One serves a whole task. */
@SuppressWarnings(
    "deprecation") // The compressor type that replaces this one is not in Parquet 1.13.
final class PageEncoder implements Closeable {
  private final Configuration conf;
  private final CodecFactory codecs;
  private final CodecFactory.BytesCompressor compressor;
  private final ParquetProperties properties;
  private final Map<FileCalendar, SQLConf> writeSettings = new HashMap<>();

  /**
   * Spark's encoder for some added columns, with their schema and the keys that mark its calendar.
   */
  record SparkEncoder(
      ParquetWriteSupport support, MessageType schema, Map<String, String> calendarKeys) {}

  PageEncoder(Configuration conf) {
    this.conf = new Configuration(conf);
    this.codecs = new CodecFactory(conf, ParquetOutputFormat.getPageSize(conf));
    this.compressor =
        codecs.getCompressor(
            CompressionCodecName.fromConf(conf.get(ParquetOutputFormat.COMPRESSION)));
    this.properties =
        ParquetProperties.builder()
            .withPageSize(ParquetOutputFormat.getPageSize(conf))
            .withDictionaryPageSize(ParquetOutputFormat.getDictionaryPageSize(conf))
            .withDictionaryEncoding(ParquetOutputFormat.getEnableDictionary(conf))
            .build();
  }

  CodecFactory codecs() {
    return codecs;
  }

  ColumnChunkPageWriteStore newPages(MessageType columns) {
    return new ColumnChunkPageWriteStore(
        compressor, columns, properties.getAllocator(), properties.getColumnIndexTruncateLength());
  }

  ColumnWriteStore newWriters(MessageType columns, PageWriteStore pages) {
    return properties.newColumnWriteStore(columns, pages);
  }

  ChunkEncoder newChunkEncoder(ColumnDescriptor leaf) {
    return new ChunkEncoder(leaf, properties);
  }

  /** Must be called in a Spark task: only there does the encoder take the calendar that we give. */
  SparkEncoder sparkEncoder(FileCalendar calendar, StructType columns) {
    ParquetWriteSupport.setSchema(columns, conf);
    return SQLConf.withExistingConf(
        writeSettings.computeIfAbsent(calendar, FileCalendar::writeSettings),
        () -> {
          ParquetWriteSupport support = new ParquetWriteSupport();
          var context = support.init(conf);
          Map<String, String> keys = new HashMap<>(context.getExtraMetaData());
          keys.keySet().retainAll(FileCalendar.KEYS);
          return new SparkEncoder(support, context.getSchema(), keys);
        });
  }

  @Override
  public void close() {
    codecs.release();
  }
}
