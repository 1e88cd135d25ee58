package io.dimjoin.jobs.parquet;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.CRC32;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.page.DataPage;
import org.apache.parquet.column.page.DataPageV1;
import org.apache.parquet.column.page.DataPageV2;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.PageReader;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.DataPageHeaderV2;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.Util;
import org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.parquet.hadoop.CodecFactory;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.ParquetDecodingException;
import org.jspecify.annotations.Nullable;

/**
 * Reads a column chunk one page at a time. Unlike the reader of parquet-java 1.13, it verifies the
 * checksums of both page versions, skips pages without values, and reads BYTE_STREAM_SPLIT for
 * every type.
 */
final class ChunkPageReader implements PageReader {
  private static final Map<String, Boolean> CODECS = new ConcurrentHashMap<>();

  @SuppressWarnings("ArrayRecordComponent") // Pages are never compared.
  private record Page(PageHeader header, byte[] bytes) {}

  private final ParquetInput in;
  private final ColumnMetaData chunk;
  private final ColumnDescriptor column;
  private final CodecFactory codecs;
  private final ParquetMetadataConverter converter = new ParquetMetadataConverter();
  private long position;
  private long valuesRead;
  private boolean hasIds;

  ChunkPageReader(
      ParquetInput in, ColumnMetaData chunk, ColumnDescriptor column, CodecFactory codecs) {
    this.in = in;
    this.chunk = chunk;
    this.column = column;
    this.codecs = codecs;
    this.position = ParquetInput.start(chunk);
  }

  /** Checks every page against its checksum, and decodes none. */
  void verify() {
    while (valuesRead < chunk.num_values) {
      next();
    }
  }

  @Override
  public long getTotalValueCount() {
    return chunk.num_values;
  }

  @Override
  public @Nullable DictionaryPage readDictionaryPage() {
    try {
      if (!in.parse(position, Util::readPageHeader).isSetDictionary_page_header()) {
        return null;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Page page = next();
    var header = page.header().dictionary_page_header;
    byte[] values = decompress(page.bytes(), 0, page.header().uncompressed_page_size);
    return new DictionaryPage(
        BytesInput.from(values), header.num_values, converter.getEncoding(header.encoding));
  }

  @Override
  public DataPage readPage() {
    Page page;
    long before = valuesRead;
    do {
      page = next();
    } while (valuesRead == before);
    PageHeader header = page.header();
    hasIds =
        converter
            .getEncoding(
                header.isSetData_page_header()
                    ? header.data_page_header.encoding
                    : header.data_page_header_v2.encoding)
            .usesDictionary();
    return header.isSetData_page_header() ? version1(page) : version2(page);
  }

  /** Whether the page that was read last has dictionary ids. */
  boolean hasIds() {
    return hasIds;
  }

  private DataPage version1(Page page) {
    DataPageHeader header = page.header().data_page_header;
    byte[] bytes = decompress(page.bytes(), 0, page.header().uncompressed_page_size);
    int start = 0;
    if (header.encoding == Encoding.BYTE_STREAM_SPLIT) {
      // The levels come first, each kind after its length.
      ByteBuffer levels = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
      start += column.getMaxRepetitionLevel() > 0 ? Integer.BYTES + levels.getInt(start) : 0;
      start += column.getMaxDefinitionLevel() > 0 ? Integer.BYTES + levels.getInt(start) : 0;
    }
    return new DataPageV1(
        BytesInput.from(bytes),
        header.num_values,
        bytes.length,
        null,
        converter.getEncoding(header.repetition_level_encoding),
        converter.getEncoding(header.definition_level_encoding),
        joinStreams(header.encoding, bytes, start));
  }

  private DataPage version2(Page page) {
    DataPageHeaderV2 header = page.header().data_page_header_v2;
    byte[] bytes = page.bytes();
    int repetitions = header.repetition_levels_byte_length;
    int levels = repetitions + header.definition_levels_byte_length;
    byte[] values =
        header.is_compressed
            ? decompress(bytes, levels, page.header().uncompressed_page_size - levels)
            : Arrays.copyOfRange(bytes, levels, bytes.length);
    return DataPageV2.uncompressed(
        header.num_rows,
        header.num_nulls,
        header.num_values,
        BytesInput.from(bytes, 0, repetitions),
        BytesInput.from(bytes, repetitions, levels - repetitions),
        joinStreams(header.encoding, values, 0),
        BytesInput.from(values),
        null);
  }

  /**
   * Turns BYTE_STREAM_SPLIT values into PLAIN ones in place, and returns the encoding they have.
   */
  private org.apache.parquet.column.Encoding joinStreams(
      Encoding encoding, byte[] page, int start) {
    if (encoding != Encoding.BYTE_STREAM_SPLIT) {
      return converter.getEncoding(encoding);
    }
    int width =
        switch (chunk.type) {
          case INT32, FLOAT -> Integer.BYTES;
          case INT64, DOUBLE -> Long.BYTES;
          default -> column.getPrimitiveType().getTypeLength();
        };
    byte[] streams = Arrays.copyOfRange(page, start, page.length);
    int count = streams.length / width;
    for (int stream = 0; stream < width; stream++) {
      for (int value = 0; value < count; value++) {
        page[start + value * width + stream] = streams[stream * count + value];
      }
    }
    return converter.getEncoding(Encoding.PLAIN);
  }

  private Page next() {
    try {
      PageHeader header = in.parse(position, Util::readPageHeader);
      byte[] bytes = in.bytes(in.position(), header.compressed_page_size);
      position = in.position();
      if (header.isSetCrc()) {
        CRC32 checksum = new CRC32();
        checksum.update(bytes);
        if ((int) checksum.getValue() != header.crc) {
          throw new ParquetDecodingException("a page does not match its checksum");
        }
      }
      if (header.isSetData_page_header()) {
        valuesRead += header.data_page_header.num_values;
      } else if (header.isSetData_page_header_v2()) {
        valuesRead += header.data_page_header_v2.num_values;
      }
      return new Page(header, bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private byte[] decompress(byte[] bytes, int start, int size) {
    if (size == 0) {
      return new byte[0];
    }
    try {
      return codecs
          .getDecompressor(CompressionCodecName.fromParquet(chunk.codec))
          .decompress(BytesInput.from(bytes, start, bytes.length - start), size)
          .toByteArray();
    } catch (IOException e) {
      throw new ParquetDecodingException("a page cannot be decompressed", e);
    }
  }

  /** Whether this process has the classes that decompress such pages. */
  static boolean hasCodec(CompressionCodec codec) {
    String name = CompressionCodecName.fromParquet(codec).getHadoopCompressionCodecClassName();
    return name == null
        || CODECS.computeIfAbsent(
            name, key -> new Configuration(false).getClassByNameOrNull(key) != null);
  }

  static String missingCodec(CompressionCodec codec) {
    return "Spark has no %s codec. Add the codec's jar to Spark, or write the file with another compression"
        .formatted(codec);
  }
}
