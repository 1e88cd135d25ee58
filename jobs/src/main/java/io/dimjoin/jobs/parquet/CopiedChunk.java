package io.dimjoin.jobs.parquet;

import java.io.IOException;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.EncodingStats;
import org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.Util;
import org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.internal.column.columnindex.ColumnIndex;
import org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.parquet.io.SeekableInputStream;
import org.jspecify.annotations.Nullable;

/** A source column chunk with all that describes it, to be copied byte for byte. */
record CopiedChunk(
    ColumnChunkMetaData chunk,
    @Nullable BloomFilter bloomFilter,
    @Nullable ColumnIndex columnIndex,
    @Nullable OffsetIndex offsetIndex) {

  static CopiedChunk read(ParquetFileReader reader, ColumnChunkMetaData chunk) throws IOException {
    return new CopiedChunk(
        chunk,
        reader.readBloomFilter(chunk),
        reader.readColumnIndex(chunk),
        reader.readOffsetIndex(chunk));
  }

  /** Appends it as a column whose name may be in another letter case. */
  void appendTo(ParquetFileWriter file, ColumnDescriptor column, SeekableInputStream from)
      throws IOException {
    Pages pages =
        chunk.getEncodingStats() == null
            ? survey(from)
            : new Pages(
                chunk.getEncodingStats(),
                chunk.getFirstDataPageOffset(),
                chunk.getDictionaryPageOffset());
    ColumnChunkMetaData described =
        ColumnChunkMetaData.get(
            ColumnPath.get(column.getPath()),
            column.getPrimitiveType(),
            chunk.getCodec(),
            pages.encodings(),
            chunk.getEncodings(),
            chunk.getStatistics(),
            pages.firstData(),
            pages.dictionary(),
            chunk.getValueCount(),
            chunk.getTotalSize(),
            chunk.getTotalUncompressedSize());
    file.appendColumnChunk(column, from, described, bloomFilter, columnIndex, offsetIndex);
  }

  private record Pages(EncodingStats encodings, long firstData, long dictionary) {}

  /**
   * Counts the pages of a chunk whose writer did not, as Hive 2's does not. Before 1.15, Parquet
   * drops the offset of such a chunk's dictionary and the copy cannot be read. The counts must be
   * true ones: readers skip row groups on their word.
   */
  private Pages survey(SeekableInputStream from) throws IOException {
    ParquetMetadataConverter converter = new ParquetMetadataConverter();
    EncodingStats.Builder encodings = new EncodingStats.Builder();
    long start = chunk.getStartingPos();
    long firstData = start;
    long dictionary = 0;
    long values = 0;
    for (long at = start; values < chunk.getValueCount(); ) {
      from.seek(at);
      PageHeader page = Util.readPageHeader(from);
      long next = from.getPos() + page.getCompressed_page_size();
      if (page.isSetDictionary_page_header()) {
        encodings.addDictEncoding(converter.getEncoding(page.getDictionary_page_header().encoding));
        dictionary = at;
        firstData = next;
      } else if (page.isSetData_page_header()) {
        encodings.addDataEncoding(converter.getEncoding(page.getData_page_header().encoding));
        values += page.getData_page_header().num_values;
      } else if (page.isSetData_page_header_v2()) {
        encodings.withV2Pages();
        encodings.addDataEncoding(converter.getEncoding(page.getData_page_header_v2().encoding));
        values += page.getData_page_header_v2().num_values;
      }
      at = next;
    }
    return new Pages(encodings.build(), firstData, dictionary);
  }
}
