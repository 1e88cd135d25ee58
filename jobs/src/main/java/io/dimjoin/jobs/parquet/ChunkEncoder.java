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
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Encodes the chunks of a leaf that does not repeat, from the numbers of its values. A value is
 * hashed once, by the caller, and compared once for each page, where Parquet's own writer does both
 * for every row. The pages are those that it would write, and so is the choice of a dictionary.
 */
final class ChunkEncoder {
  @SuppressWarnings("deprecation") // What version 1 pages are marked with.
  private static final Encoding DICTIONARY = Encoding.PLAIN_DICTIONARY;

  private final ColumnDescriptor column;
  private final PrimitiveTypeName type;
  private final ParquetProperties properties;
  private final DistinctKeys values = new DistinctKeys();
  private final ByteBuffer number = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);

  /** Plain values of variable length come after their length. */
  private final int prefix;

  /** For each value, the last page that had it, above its id in that chunk's dictionary. */
  private long[] marks = new long[0];

  private int pageNumber;
  private int chunkStart;
  private @Nullable PageWriter pages;
  private int[] page = new int[0];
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
    this.prefix = type == PrimitiveTypeName.BINARY ? Integer.BYTES : 0;
  }

  /** What stands for a null among the numbers of values. */
  static int nullAt(int definitionLevel) {
    return ~definitionLevel;
  }

  /** The number of a value of fixed width, given by its bits. A flag takes one byte. */
  int numberOf(long bits, int width) {
    return values.add(number.putLong(0, bits).array(), Platform.BYTE_ARRAY_OFFSET, width);
  }

  int numberOf(Binary value) {
    return values.add(value.getBytesUnsafe());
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
  }

  /** Adds rows, each as {@link #numberOf} or {@link #nullAt} gave it. */
  void add(int[] numbers, int count) throws IOException {
    int mostRows = properties.getPageRowCountLimit();
    int mostBytes = properties.getPageSizeThreshold();
    if (page.length < Math.min(mostRows, rows + count)) {
      page = Arrays.copyOf(page, Math.min(mostRows, 2 * (rows + count)));
    }
    for (int i = 0; i < count; i++) {
      int value = numbers[i];
      page[rows++] = value;
      plainBytes += value < 0 ? 0 : prefix + values.length(value);
      if (rows == mostRows || plainBytes >= mostBytes) {
        endPage();
      }
    }
  }

  /**
   * Forgets the values if they take more than so many bytes and no dictionary needs them.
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
    int entriesBefore = entries;
    long bytesBefore = dictionaryBytes;
    Statistics<?> statistics = notePage();
    BytesInput encoded = null;
    if (usesDictionary && dictionaryBytes <= properties.getDictionaryPageSizeThreshold()) {
      encoded = ids();
      if (pageNumber == chunkStart && encoded.size() + dictionaryBytes >= plainBytes) {
        encoded = null;
      }
    }
    if (encoded == null) {
      entries = entriesBefore;
      dictionaryBytes = bytesBefore;
      endDictionary();
      encoded = plain(page, rows, plainBytes);
    }
    requireNonNull(pages)
        .writePage(
            BytesInput.concat(levels(), encoded),
            rows,
            rows,
            statistics,
            Encoding.RLE,
            Encoding.RLE,
            usesDictionary ? DICTIONARY : Encoding.PLAIN);
    pageNumber++;
    rows = 0;
    plainBytes = 0;
  }

  /** Gives the page's new values their ids, and returns its statistics. */
  private Statistics<?> notePage() {
    if (marks.length < values.count()) {
      marks = Arrays.copyOf(marks, values.count() * 3 / 2 + 1);
    }
    Statistics<?> statistics = Statistics.createStats(column.getPrimitiveType());
    Bounds bounds = new Bounds(statistics);
    int nulls = 0;
    for (int i = 0; i < rows; i++) {
      int value = page[i];
      if (value < 0) {
        nulls++;
        continue;
      }
      long mark = marks[value];
      int lastPage = (int) (mark >>> 32);
      if (lastPage != pageNumber) {
        int id = usesDictionary && lastPage < chunkStart ? addEntry(value) : (int) mark;
        marks[value] = (long) pageNumber << 32 | id;
        bounds.add(value);
      }
    }
    bounds.finish();
    statistics.incrementNumNulls(nulls);
    return statistics;
  }

  private int addEntry(int value) {
    if (entries == dictionary.length) {
      dictionary = Arrays.copyOf(dictionary, 2 * entries);
    }
    dictionary[entries] = value;
    dictionaryBytes += prefix + values.length(value);
    return entries++;
  }

  private void endDictionary() throws IOException {
    if (usesDictionary && entries > 0) {
      requireNonNull(pages)
          .writeDictionaryPage(
              new DictionaryPage(plain(dictionary, entries, dictionaryBytes), entries, DICTIONARY));
    }
    usesDictionary = false;
  }

  private BytesInput levels() throws IOException {
    int present = column.getMaxDefinitionLevel();
    if (present == 0) {
      return BytesInput.empty();
    }
    var levels = runs(BytesUtils.getWidthFromMaxInt(present));
    for (int i = 0; i < rows; i++) {
      levels.writeInt(page[i] < 0 ? ~page[i] : present);
    }
    BytesInput bytes = levels.toBytes();
    return BytesInput.concat(BytesInput.fromInt((int) bytes.size()), bytes);
  }

  private BytesInput ids() throws IOException {
    int width = BytesUtils.getWidthFromMaxInt(Math.max(0, entries - 1));
    var ids = runs(width);
    for (int i = 0; i < rows; i++) {
      if (page[i] >= 0) {
        ids.writeInt((int) marks[page[i]]);
      }
    }
    return BytesInput.concat(BytesInput.from(new byte[] {(byte) width}), ids.toBytes());
  }

  private RunLengthBitPackingHybridEncoder runs(int width) {
    int room = rows * width / Byte.SIZE + 64;
    return new RunLengthBitPackingHybridEncoder(
        width, room, Math.max(room, properties.getPageSizeThreshold()), properties.getAllocator());
  }

  private BytesInput plain(int[] numbers, int count, long size) {
    ByteBuffer out = ByteBuffer.allocate(Math.toIntExact(size)).order(ByteOrder.LITTLE_ENDIAN);
    byte[] held = values.array();
    for (int i = 0; i < count; i++) {
      if (numbers[i] >= 0) {
        int length = values.length(numbers[i]);
        if (prefix > 0) {
          out.putInt(length);
        }
        out.put(held, values.start(numbers[i]), length);
      }
    }
    if (type != PrimitiveTypeName.BOOLEAN) {
      return BytesInput.from(out.array());
    }
    byte[] bits = new byte[BytesUtils.paddedByteCountFromBits(out.capacity())];
    for (int i = 0; i < out.capacity(); i++) {
      bits[i / Byte.SIZE] |= (byte) (out.get(i) << (i % Byte.SIZE));
    }
    return BytesInput.from(bits);
  }

  /** Finds a page's bounds. Text is compared here, as Parquet would wrap each value twice. */
  private final class Bounds {
    private final Statistics<?> statistics;
    private final byte[] held = values.array();
    private final ByteBuffer numbers = ByteBuffer.wrap(held).order(ByteOrder.LITTLE_ENDIAN);
    private final boolean isText =
        prefix > 0
            && !(column.getPrimitiveType().getLogicalTypeAnnotation()
                instanceof DecimalLogicalTypeAnnotation);
    private int least = -1;
    private int most = -1;

    Bounds(Statistics<?> statistics) {
      this.statistics = statistics;
    }

    void add(int value) {
      if (isText) {
        least = least < 0 || compare(value, least) < 0 ? value : least;
        most = most < 0 || compare(value, most) > 0 ? value : most;
      } else {
        update(value);
      }
    }

    private int compare(int one, int other) {
      int start = values.start(one);
      int otherStart = values.start(other);
      return Arrays.compareUnsigned(
          held,
          start,
          start + values.length(one),
          held,
          otherStart,
          otherStart + values.length(other));
    }

    void finish() {
      if (least >= 0) {
        update(least);
        update(most);
      }
    }

    private void update(int value) {
      int at = values.start(value);
      switch (type) {
        case INT32 -> statistics.updateStats(numbers.getInt(at));
        case INT64 -> statistics.updateStats(numbers.getLong(at));
        case FLOAT -> statistics.updateStats(numbers.getFloat(at));
        case DOUBLE -> statistics.updateStats(numbers.getDouble(at));
        case BOOLEAN -> statistics.updateStats(held[at] != 0);
        default ->
            statistics.updateStats(Binary.fromReusedByteArray(held, at, values.length(value)));
      }
    }
  }
}
