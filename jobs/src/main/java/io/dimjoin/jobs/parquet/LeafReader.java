package io.dimjoin.jobs.parquet;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.parquet.FactFooterReader.FileTraits;
import io.dimjoin.jobs.parquet.ParquetField.Placed;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import org.apache.parquet.VersionParser;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.ColumnReader;
import org.apache.parquet.column.Dictionary;
import org.apache.parquet.column.impl.ColumnReaderImpl;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.hadoop.CodecFactory;
import org.apache.parquet.io.ParquetDecodingException;
import org.apache.parquet.io.api.PrimitiveConverter;
import org.jspecify.annotations.Nullable;

/**
 * Reads one leaf of a row group value by value. Its caller numbers the values, and may leave here
 * the number of a value that is in the chunk's dictionary, so that it is decoded only once.
 */
final class LeafReader {
  /** The number of a value that has not been given one. */
  static final int UNKNOWN = Integer.MIN_VALUE;

  private final ChunkPageReader pages;
  private final ColumnReader values;

  /** By dictionary id. */
  private int[] numbers = new int[0];

  LeafReader(
      Placed leaf, ParquetInput in, ThriftFooter footer, RowGroup group, CodecFactory codecs) {
    ColumnMetaData chunk = group.columns.get(leaf.firstChunk()).meta_data;
    if (!ChunkPageReader.hasCodec(chunk.codec)) {
      throw FileTraits.cannotDecode(leaf.name(), in, ChunkPageReader.missingCodec(chunk.codec));
    }
    ColumnDescriptor column = leaf.descriptor();
    pages = new ChunkPageReader(in, chunk, column, codecs);
    values = new ColumnReaderImpl(column, pages, new ByIds(), writer(footer));
    forgetNumbers();
  }

  /** Makes the reader offer dictionary ids. */
  private final class ByIds extends PrimitiveConverter {
    @Override
    public boolean hasDictionarySupport() {
      return true;
    }

    @Override
    public void setDictionary(Dictionary dictionary) {
      numbers = new int[dictionary.getMaxId() + 1];
    }
  }

  /**
   * Null if the name has no known form. The reader needs it only to repair old parquet-mr pages.
   */
  private static VersionParser.@Nullable ParsedVersion writer(ThriftFooter footer) {
    try {
      return VersionParser.parse(footer.createdBy());
    } catch (VersionParser.VersionParseException | RuntimeException e) {
      return null;
    }
  }

  ColumnReader values() {
    return values;
  }

  long count() {
    return pages.getTotalValueCount();
  }

  /** Whether the current value is given by a dictionary id. */
  boolean hasId() {
    return pages.hasIds();
  }

  /** Of the current value, which is not null. */
  int number() {
    return hasId() ? numbers[values.getCurrentValueDictionaryID()] : UNKNOWN;
  }

  /** Returns the number. */
  int remember(int number) {
    if (hasId()) {
      numbers[values.getCurrentValueDictionaryID()] = number;
    }
    return number;
  }

  void forgetNumbers() {
    Arrays.fill(numbers, UNKNOWN);
  }

  /** Work on one of a source's columns. */
  interface Step<T> {
    T run() throws IOException;
  }

  /** Names the file and the column if its bytes cannot be decoded. */
  static <T> T decoding(Placed leaf, ParquetInput in, Step<T> step) throws IOException {
    try {
      return step.run();
    } catch (RuntimeException e) {
      throw damaged(leaf, in, e);
    }
  }

  static DimjoinException damaged(Placed leaf, ParquetInput in, RuntimeException e)
      throws IOException {
    if (e instanceof UncheckedIOException ofStorage) {
      throw ofStorage.getCause();
    }
    return e instanceof DimjoinException explained
        ? explained
        : DimjoinException.dataRefused(
            "Column '%s' of %s is damaged, or has an encoding that dimjoin cannot read (%s). Write the file again."
                .formatted(
                    leaf.name(), in, e instanceof ParquetDecodingException ? e.getMessage() : e));
  }
}
