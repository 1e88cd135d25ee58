package io.dimjoin.jobs.parquet;

import static java.util.Objects.requireNonNull;

import io.dimjoin.internal.packed.DistinctKeys;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.page.PageWriter;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.column.values.rle.RunLengthBitPackingHybridEncoder;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.jspecify.annotations.Nullable;

/**
 * Encodes the chunks of one leaf from the numbers of its values. A value is hashed once, by the
 * caller, and compared once for each page, where Parquet's own writer does both for every row. The
 * pages are those that it would write, and so is the choice of a dictionary.
 */
@SuppressWarnings("ByteBufferBackingArray") // Each buffer here is a whole array.
final class ChunkEncoder {

  @SuppressWarnings("deprecation") // What version 1 pages are marked with.
  private static final Encoding DICTIONARY = Encoding.PLAIN_DICTIONARY;

  private final ColumnDescriptor column;
  private final PrimitiveTypeName type;
  private final ParquetProperties properties;
  private final ValueNumbers numbers = new ValueNumbers();
  private final DistinctKeys values = numbers.values();
  private final int mostRows;
  private final int mostBytes;

  /** Of each value; 0 if that varies, and a plain value then comes after its length. */
  private final int width;

  /** For each value, the last page that had it, above its id in that chunk's dictionary. */
  private long[] marks = new long[0];

  private int pageNumber;
  private int chunkStart;
  private @Nullable PageWriter pages;
  private int[] page = new int[0];
  private int[] repetitions = new int[0];
  private int size;
  private int rows;
  private long plainBytes;
  private boolean usesDictionary;
  private int[] dictionary = new int[64];
  private int entries;
  private long dictionaryBytes;

  ChunkEncoder(ColumnDescriptor column, ParquetProperties properties) {
    this.column = column;
    this.type = column.getPrimitiveType().getPrimitiveTypeName();
    this.properties = properties;
    this.mostRows = properties.getPageRowCountLimit();
    this.mostBytes = properties.getPageSizeThreshold();
    this.width =
        switch (type) {
          case BINARY -> 0;
          case BOOLEAN -> 1;
          case INT32, FLOAT -> Integer.BYTES;
          case INT64, DOUBLE -> Long.BYTES;
          case INT96 -> Long.BYTES + Integer.BYTES;
          case FIXED_LEN_BYTE_ARRAY -> column.getPrimitiveType().getTypeLength();
        };
  }

  /** What stands for a null among the numbers of values. */
  static int nullAt(int definitionLevel) {
    return ~definitionLevel;
  }

  ValueNumbers numbers() {
    return numbers;
  }

  void start(PageWriter chunk) {
    pages = chunk;
    chunkStart = ++pageNumber;
    entries = 0;
    dictionaryBytes = 0;
    usesDictionary =
        properties.isDictionaryEnabled(column)
            && type != PrimitiveTypeName.BOOLEAN
            && type != PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY;
    numbers.setForDictionary(usesDictionary);
  }

  /**
   * @param value as {@link #numbers} or {@link #nullAt} gave it
   * @param repetition 0 at the start of a row
   */
  void add(int value, int repetition) throws IOException {
    if (repetition == 0) {
      if (rows == mostRows || plainBytes >= mostBytes) {
        endPage();
      }
      rows++;
    }
    if (size == page.length) {
      page = Arrays.copyOf(page, 2 * size + 64);
      repetitions =
          Arrays.copyOf(repetitions, column.getMaxRepetitionLevel() > 0 ? page.length : 0);
    }
    if (repetitions.length > 0) {
      repetitions[size] = repetition;
    }
    page[size++] = value;
    plainBytes += value < 0 ? 0 : plainSize(value);
  }

  private int plainSize(int value) {
    return width > 0 ? width : Integer.BYTES + values.length(value);
  }

  /**
   * Forgets the values if they take more than so many bytes and no dictionary needs them. Call it
   * between rows.
   *
   * @return whether it did, so that their numbers are no longer valid
   */
  boolean forgetValuesBeyond(long bytes) throws IOException {
    if (values.bytes() <= bytes || (usesDictionary && (entries > 0 || rows > 0))) {
      return false;
    }
    endPage();
    values.clear();
    return true;
  }

  /** The size of what has not yet gone to the page writer. */
  long bytes() {
    return plainBytes + (usesDictionary ? dictionaryBytes : 0);
  }

  void finish() throws IOException {
    endPage();
    endDictionary();
  }

  private void endPage() throws IOException {
    if (rows == 0) {
      return;
    }
    Statistics<?> statistics = Statistics.createStats(column.getPrimitiveType());
    BytesInput encoded = usesDictionary ? idsIfWorthIt(statistics) : null;
    if (encoded == null) {
      endDictionary();
      ByteBuffer plain = plain(page, size, plainBytes);
      addBounds(plain, statistics);
      encoded = type == PrimitiveTypeName.BOOLEAN ? packed(plain) : BytesInput.from(plain.array());
    }
    statistics.incrementNumNulls(toDefinitions());
    requireNonNull(pages)
        .writePage(
            BytesInput.concat(
                levels(repetitions, column.getMaxRepetitionLevel()),
                levels(page, column.getMaxDefinitionLevel()),
                encoded),
            size,
            rows,
            statistics,
            Encoding.RLE,
            Encoding.RLE,
            usesDictionary ? DICTIONARY : Encoding.PLAIN);
    numbers.setForDictionary(usesDictionary);
    pageNumber++;
    rows = 0;
    size = 0;
    plainBytes = 0;
  }

  /** Null if the dictionary would grow too large, or does not make the first page smaller. */
  private @Nullable BytesInput idsIfWorthIt(Statistics<?> statistics) throws IOException {
    if (marks.length < values.count()) {
      marks = Arrays.copyOf(marks, values.count() * 3 / 2 + 1);
    }
    int entriesBefore = entries;
    long bytesBefore = dictionaryBytes;
    int[] distinct = new int[size];
    int count = 0;
    long distinctBytes = 0;
    for (int i = 0; i < size; i++) {
      int value = page[i];
      if (value >= 0 && (int) (marks[value] >>> 32) != pageNumber) {
        int id = (int) (marks[value] >>> 32) < chunkStart ? addEntry(value) : (int) marks[value];
        marks[value] = (long) pageNumber << 32 | id;
        distinct[count++] = value;
        distinctBytes += plainSize(value);
      }
    }
    if (dictionaryBytes <= properties.getDictionaryPageSizeThreshold()) {
      BytesInput ids = ids();
      if (pageNumber != chunkStart || ids.size() + dictionaryBytes < plainBytes) {
        addBounds(plain(distinct, count, distinctBytes), statistics);
        return ids;
      }
    }
    entries = entriesBefore;
    dictionaryBytes = bytesBefore;
    return null;
  }

  private int addEntry(int value) {
    if (entries == dictionary.length) {
      dictionary = Arrays.copyOf(dictionary, 2 * entries);
    }
    dictionary[entries] = value;
    dictionaryBytes += plainSize(value);
    return entries++;
  }

  private void endDictionary() throws IOException {
    if (usesDictionary && entries > 0) {
      requireNonNull(pages)
          .writeDictionaryPage(
              new DictionaryPage(
                  BytesInput.from(plain(dictionary, entries, dictionaryBytes).array()),
                  entries,
                  DICTIONARY));
    }
    usesDictionary = false;
  }

  /** Turns the page's values into their definition levels, and counts the nulls. */
  private int toDefinitions() {
    int present = column.getMaxDefinitionLevel();
    int nulls = 0;
    for (int i = 0; i < size; i++) {
      nulls += page[i] >>> (Integer.SIZE - 1);
      page[i] = page[i] < 0 ? ~page[i] : present;
    }
    return nulls;
  }

  private BytesInput levels(int[] levels, int highest) throws IOException {
    if (highest == 0) {
      return BytesInput.empty();
    }
    var encoder = runs(BytesUtils.getWidthFromMaxInt(highest));
    for (int i = 0; i < size; i++) {
      encoder.writeInt(levels[i]);
    }
    BytesInput bytes = encoder.toBytes();
    return BytesInput.concat(BytesInput.fromInt((int) bytes.size()), bytes);
  }

  private BytesInput ids() throws IOException {
    int bits = BytesUtils.getWidthFromMaxInt(Math.max(0, entries - 1));
    var ids = runs(bits);
    for (int i = 0; i < size; i++) {
      if (page[i] >= 0) {
        ids.writeInt((int) marks[page[i]]);
      }
    }
    return BytesInput.concat(BytesInput.from(new byte[] {(byte) bits}), ids.toBytes());
  }

  private RunLengthBitPackingHybridEncoder runs(int bits) {
    int room = size * bits / Byte.SIZE + 64;
    return new RunLengthBitPackingHybridEncoder(
        bits, room, Math.max(room, mostBytes), properties.getAllocator());
  }

  private ByteBuffer plain(int[] some, int count, long bytes) {
    ByteBuffer out = ByteBuffer.allocate(Math.toIntExact(bytes)).order(ByteOrder.LITTLE_ENDIAN);
    byte[] held = values.array();
    ByteBuffer from = ByteBuffer.wrap(held).order(ByteOrder.LITTLE_ENDIAN);
    for (int i = 0; i < count; i++) {
      int value = some[i];
      if (value < 0) {
        continue;
      }
      switch (width) {
        case 0 ->
            out.putInt(values.length(value)).put(held, values.start(value), values.length(value));
        case Long.BYTES -> out.putLong(from.getLong(DistinctKeys.startIfAllHave(width, value)));
        case Integer.BYTES -> out.putInt(from.getInt(DistinctKeys.startIfAllHave(width, value)));
        default -> out.put(held, values.start(value), width);
      }
    }
    return out.flip();
  }

  private static BytesInput packed(ByteBuffer flags) {
    byte[] bits = new byte[BytesUtils.paddedByteCountFromBits(flags.limit())];
    for (int i = 0; i < flags.limit(); i++) {
      bits[i / Byte.SIZE] |= (byte) (flags.get(i) << (i % Byte.SIZE));
    }
    return BytesInput.from(bits);
  }

  private void addBounds(ByteBuffer plain, Statistics<?> statistics) {
    if (width == 0
        && !(column.getPrimitiveType().getLogicalTypeAnnotation()
            instanceof DecimalLogicalTypeAnnotation)) {
      addTextBounds(plain, statistics);
      return;
    }
    while (plain.hasRemaining()) {
      switch (type) {
        case INT32 -> statistics.updateStats(plain.getInt());
        case INT64 -> statistics.updateStats(plain.getLong());
        case FLOAT -> statistics.updateStats(plain.getFloat());
        case DOUBLE -> statistics.updateStats(plain.getDouble());
        case BOOLEAN -> statistics.updateStats(plain.get() != 0);
        default -> {
          byte[] value = new byte[width > 0 ? width : plain.getInt()];
          plain.get(value);
          statistics.updateStats(Binary.fromConstantByteArray(value));
        }
      }
    }
  }

  /** Compares in place, where Parquet would wrap each value several times. */
  private static void addTextBounds(ByteBuffer plain, Statistics<?> statistics) {
    byte[] text = plain.array();
    byte[] least = null;
    byte[] most = null;
    for (int end = 0; end < text.length; ) {
      int start = end + Integer.BYTES;
      end = start + plain.getInt(end);
      if (least == null || Arrays.compareUnsigned(text, start, end, least, 0, least.length) < 0) {
        least = Arrays.copyOfRange(text, start, end);
      }
      if (most == null || Arrays.compareUnsigned(text, start, end, most, 0, most.length) > 0) {
        most = Arrays.copyOfRange(text, start, end);
      }
    }
    if (least != null && most != null) {
      statistics.updateStats(Binary.fromConstantByteArray(least));
      statistics.updateStats(Binary.fromConstantByteArray(most));
    }
  }
}
