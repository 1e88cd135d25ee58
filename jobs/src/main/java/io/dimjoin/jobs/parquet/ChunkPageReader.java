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
import org.apache.parquet.bytes.ByteBufferInputStream;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.bytes.HeapByteBufferAllocator;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Dictionary;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.values.bitpacking.ByteBitPackingValuesReader;
import org.apache.parquet.column.values.bitpacking.Packer;
import org.apache.parquet.column.values.rle.RunLengthBitPackingHybridEncoder;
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
import org.xerial.snappy.Snappy;

/**
 * Reads a column chunk one page at a time. Unlike the reader of parquet-java 1.13, it verifies the
 * checksums of both page versions, skips pages without values, and reads BYTE_STREAM_SPLIT for
 * every type.
 */
@SuppressWarnings("ByteBufferBackingArray") // Each buffer here is a whole array.
final class ChunkPageReader {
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

  /** Must be called first. */
  @Nullable Dictionary readDictionary() throws IOException {
    if (!in.parse(position, Util::readPageHeader).isSetDictionary_page_header()) {
      return null;
    }
    Page page = next();
    var header = page.header().dictionary_page_header;
    byte[] values = decompress(page.bytes(), 0, page.header().uncompressed_page_size);
    var encoding = converter.getEncoding(header.encoding);
    return encoding.initDictionary(
        column, new DictionaryPage(BytesInput.from(values), header.num_values, encoding));
  }

  /** A data page, decompressed. */
  record Values(
      int count,
      Runs repetitions,
      Runs definitions,
      org.apache.parquet.column.Encoding encoding,
      ByteBuffer bytes) {}

  Values readPage() throws IOException {
    Page page;
    long before = valuesRead;
    do {
      page = next();
    } while (valuesRead == before);
    return page.header().isSetData_page_header() ? version1(page) : version2(page);
  }

  private Values version1(Page page) throws IOException {
    DataPageHeader header = page.header().data_page_header;
    ByteBuffer bytes =
        ByteBuffer.wrap(decompress(page.bytes(), 0, page.header().uncompressed_page_size))
            .order(ByteOrder.LITTLE_ENDIAN);
    Runs repetitions =
        levels(
            bytes,
            header.repetition_level_encoding,
            column.getMaxRepetitionLevel(),
            header.num_values);
    Runs definitions =
        levels(
            bytes,
            header.definition_level_encoding,
            column.getMaxDefinitionLevel(),
            header.num_values);
    return new Values(
        header.num_values,
        repetitions,
        definitions,
        joinStreams(header.encoding, bytes.array(), bytes.position()),
        bytes);
  }

  /** Takes one kind of levels from the start of a version 1 page. */
  private static Runs levels(ByteBuffer page, Encoding encoding, int highest, int count)
      throws IOException {
    int width = BytesUtils.getWidthFromMaxInt(highest);
    if (width == 0 || encoding != Encoding.BIT_PACKED) {
      return new Runs(take(page, width == 0 ? 0 : page.getInt()), width);
    }
    // The oldest writers packed the bits in the other order.
    var packed = new ByteBitPackingValuesReader(highest, Packer.BIG_ENDIAN);
    packed.initFromPage(
        count,
        ByteBufferInputStream.wrap(take(page, BytesUtils.paddedByteCountFromBits(count * width))));
    var runs =
        new RunLengthBitPackingHybridEncoder(
            width, 64, ParquetProperties.DEFAULT_PAGE_SIZE, new HeapByteBufferAllocator());
    for (int i = 0; i < count; i++) {
      runs.writeInt(packed.readInteger());
    }
    return new Runs(runs.toBytes().toByteBuffer(), width);
  }

  private static ByteBuffer take(ByteBuffer page, int length) {
    ByteBuffer part = page.slice(page.position(), length);
    page.position(page.position() + length);
    return part;
  }

  private Values version2(Page page) {
    DataPageHeaderV2 header = page.header().data_page_header_v2;
    byte[] bytes = page.bytes();
    int repetitions = header.repetition_levels_byte_length;
    int levels = repetitions + header.definition_levels_byte_length;
    byte[] values =
        header.is_compressed
            ? decompress(bytes, levels, page.header().uncompressed_page_size - levels)
            : Arrays.copyOfRange(bytes, levels, bytes.length);
    return new Values(
        header.num_values,
        new Runs(
            ByteBuffer.wrap(bytes, 0, repetitions),
            BytesUtils.getWidthFromMaxInt(column.getMaxRepetitionLevel())),
        new Runs(
            ByteBuffer.wrap(bytes, repetitions, levels - repetitions),
            BytesUtils.getWidthFromMaxInt(column.getMaxDefinitionLevel())),
        joinStreams(header.encoding, values, 0),
        ByteBuffer.wrap(values).order(ByteOrder.LITTLE_ENDIAN));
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
      if (chunk.codec == CompressionCodec.SNAPPY) {
        return unsnap(bytes, start, size);
      }
      return codecs
          .getDecompressor(CompressionCodecName.fromParquet(chunk.codec))
          .decompress(BytesInput.from(bytes, start, bytes.length - start), size)
          .toByteArray();
    } catch (IOException e) {
      throw new ParquetDecodingException("a page cannot be decompressed", e);
    }
  }

  /** Parquet's stream copies a page three times, and a large one again for every 4 kB. */
  private static byte[] unsnap(byte[] bytes, int start, int size) throws IOException {
    if (Snappy.uncompressedLength(bytes, start, bytes.length - start) != size) {
      throw new IOException("its header has another size");
    }
    byte[] page = new byte[size];
    Snappy.uncompress(bytes, start, bytes.length - start, page, 0);
    return page;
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
