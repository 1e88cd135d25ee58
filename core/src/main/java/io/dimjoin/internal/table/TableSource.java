package io.dimjoin.internal.table;

import static io.dimjoin.internal.SqlNames.column;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.struct;
import static org.apache.spark.sql.functions.udf;

import io.dimjoin.ByteString;
import io.dimjoin.CellAddress;
import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.internal.SparkInternals;
import io.dimjoin.internal.SqlNames;
import io.dimjoin.internal.source.DimensionSource;
import io.dimjoin.internal.source.KeySet;
import io.dimjoin.internal.source.RowKeys;
import io.dimjoin.internal.source.RowLayout;
import io.dimjoin.internal.source.Versions;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.hbase.thirdparty.com.google.common.collect.Iterators;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.sketch.BloomFilter;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * A dimension in a table that can only be scanned. The scan reads just the selected columns, and
 * keeps the rows that pass a Bloom filter of the wanted keys. Only those rows are sent to the tasks
 * of their key ranges, so the table may be of any size.
 */
public final class TableSource implements DimensionSource {
  // The fields of a scanned row.
  static final int KEY = 0;
  static final int VALID_FROM = 1;
  static final int BAD_VALID_FROM = 2;
  static final int FIRST_CELL = 3;

  /** A table up to this size is kept whole after its first scan, in case it is needed again. */
  private static final int SMALL_BYTES = 1 << 20;

  private static final String VECTORIZED = "spark.sql.parquet.enableVectorizedReader";
  private static final String WRITTEN_FROM = "_dimjoin valid-from";
  private static final double FALSE_POSITIVES = 0.001;
  private static final int ROWS_IN_BLOCK = 10_000;
  private static final int ROWS_SHOWN = 100;

  private final Dimension dimension;
  private final SparkTable store;
  private final Dataset<Row> table;
  private final List<DimensionColumn> present;

  /** The columns of the rows that the executors keep, or will keep after the first scan. */
  private List<DimensionColumn> keptColumns = List.of();

  private boolean keeps;
  private @Nullable JavaRDD<byte[]> kept;

  /**
   * @param table as {@link SparkTable#open} gives it for the dimension's store
   */
  public TableSource(Dimension dimension, Dataset<Row> table) {
    this.dimension = dimension;
    this.store = (SparkTable) dimension.store();
    this.table = table;
    this.present = SparkTable.columns(table.schema());
    store.keyColumns().forEach(key -> requireAsTyped(dimension.column(key).orElseThrow()));
  }

  /** A job is typed once, and a dated table may have other columns on a later day. */
  private void requireAsTyped(DimensionColumn column) {
    if (present.stream()
        .noneMatch(
            other ->
                other.name().equalsIgnoreCase(column.name())
                    && RowLayout.type(other).equals(RowLayout.type(column)))) {
      throw DimjoinException.dataRefused(
          "Table '%s' has no column '%s' of type %s, as it has on the run's first day. Run the days from this one on separately."
              .formatted(dimension.table(), column.name(), column.type().simpleString()));
    }
  }

  @Override
  public Dimension dimension() {
    return dimension;
  }

  @Override
  public void expectSeveralReads(List<DimensionColumn> columns) {
    if (!keeps) {
      keeps = true;
      keptColumns = columns;
    }
  }

  @Override
  public <T> JavaRDD<T> read(
      List<DimensionColumn> selected, KeySet.Ranges ranges, RangeTask<T> task) {
    Optional<CellAddress.AllVersions> versions = Versions.in(selected);
    List<DimensionColumn> cells = versions.map(CellAddress.AllVersions::cells).orElse(selected);
    cells.forEach(this::requireAsTyped);
    JavaRDD<byte[][]> blocks = explaining(() -> rowsByRange(scanOrKept(cells), ranges));
    var shape = new TableReader.Shape(dimension, cells, versions.isPresent());
    return blocks.zipPartitions(
        ranges.keys(),
        (rows, range) -> {
          List<byte[]> keys = range.next();
          return task.run(keys, new TableReader(shape, keys, rows));
        });
  }

  private Dataset<Row> scanOrKept(List<DimensionColumn> cells) {
    if (isSmall()) {
      useRowReader();
      expectSeveralReads(present);
    }
    List<String> keptNames = keptColumns.stream().map(DimensionColumn::name).toList();
    if (!keeps || !cells.stream().allMatch(cell -> keptNames.contains(cell.name()))) {
      return scan(cells);
    }
    Dataset<Row> scan = scan(keptColumns);
    if (kept == null) {
      // Not Dataset.persist, whose cache is shared with the caller's own Datasets.
      kept =
          SparkInternals.execute(
              scan,
              "scan a table",
              rows -> {
                JavaRDD<byte[]> bytes =
                    packed(rows, scan.schema()).persist(StorageLevel.MEMORY_AND_DISK());
                bytes.foreach(row -> {});
                return bytes;
              });
    }
    int width = scan.schema().size();
    List<Column> fields = new ArrayList<>();
    IntStream.range(0, FIRST_CELL).forEach(position -> fields.add(column(field(position))));
    cells.forEach(cell -> fields.add(column(field(FIRST_CELL + keptNames.indexOf(cell.name())))));
    return SparkInternals.dataset(
            table.sparkSession(), kept.map(bytes -> TableReader.row(bytes, width)), scan.schema())
        .select(fields.toArray(Column[]::new));
  }

  /** A query or a view is left out: its unused columns may fail, and its size is only a guess. */
  private boolean isSmall() {
    return store.kind() == SparkTable.Kind.PATH
        && table.queryExecution().optimizedPlan().stats().sizeInBytes().doubleValue() < SMALL_BYTES;
  }

  private Dataset<Row> scan(List<DimensionColumn> cells) {
    Column written = store.validFrom() == null ? lit(null) : expr(store.validFrom());
    String from = SqlNames.quote(WRITTEN_FROM);
    Column validFrom =
        expr(
            "if(%s, null, try_cast(%s as timestamp_ltz))".formatted(Versions.lacksDay(from), from));
    List<Column> fields = new ArrayList<>(List.of(key(), functions.unix_micros(validFrom)));
    fields.add(functions.when(validFrom.isNull(), column(WRITTEN_FROM).cast("string")));
    cells.forEach(cell -> fields.add(column(cell.name())));
    return table
        .withColumn(WRITTEN_FROM, written)
        .select(
            IntStream.range(0, fields.size())
                .mapToObj(position -> fields.get(position).as(field(position)))
                .toArray(Column[]::new));
  }

  private static String field(int position) {
    return "field" + position;
  }

  private List<Column> keyParts() {
    return store.keyColumns().stream().map(SqlNames::column).toList();
  }

  private Column key() {
    List<Column> parts = keyParts();
    Column value = parts.size() == 1 ? parts.get(0) : struct(parts.toArray(Column[]::new));
    return RowKeys.of(value, table.select(value).schema().fields()[0].dataType(), dimension);
  }

  private static JavaRDD<byte[]> packed(JavaRDD<InternalRow> rows, StructType schema) {
    return rows.mapPartitions(
        some -> {
          UnsafeProjection toUnsafe = UnsafeProjection.create(schema);
          return Iterators.transform(some, row -> toUnsafe.apply(row).copy().getBytes());
        });
  }

  /**
   * Runs the scan, so that it sees the session's settings, and so that a failure names the table.
   */
  private JavaRDD<byte[][]> rowsByRange(Dataset<Row> scan, KeySet.Ranges ranges) {
    byte[][] starts = ranges.starts().toArray(byte[][]::new);
    Broadcast<byte[][]> filters =
        JavaSparkContext.fromSparkContext(ranges.keys().context())
            .broadcast(ranges.keys().map(TableSource::filter).collect().toArray(byte[][]::new));
    Dataset<Row> wanted =
        scan.where(
            udf(new MayBeWanted(filters, starts), DataTypes.BooleanType)
                // Spark would push a deterministic filter down, and compute the key twice.
                .asNondeterministic()
                .apply(column(field(KEY)).cast(DataTypes.BinaryType)));
    StructType schema = wanted.schema();
    return SparkInternals.execute(
        wanted,
        "cut a table down to its keys",
        rows -> {
          JavaRDD<byte[][]> blocks =
              packed(rows, schema)
                  .mapPartitions(some -> Iterators.partition(some, ROWS_IN_BLOCK))
                  .flatMapToPair(some -> byRange(some, schema.size(), starts))
                  .partitionBy(new HashPartitioner(ranges.count()))
                  .values();
          blocks.foreachPartition(unread -> {});
          return blocks;
        });
  }

  private static byte[] filter(List<byte[]> keys) throws IOException {
    BloomFilter filter = BloomFilter.create(Math.max(1, keys.size()), FALSE_POSITIVES);
    keys.forEach(key -> filter.putLong(hash(key)));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    filter.writeTo(bytes);
    return bytes.toByteArray();
  }

  private static long hash(byte[] key) {
    return XXH64.hashUnsafeBytes(key, Platform.BYTE_ARRAY_OFFSET, key.length, 0);
  }

  private static int range(byte[][] starts, byte[] key) {
    return Math.abs(Arrays.binarySearch(starts, key, Arrays::compareUnsigned) + 1);
  }

  /** Tests a key against the filter of its range. Each task has its own copy. */
  private static final class MayBeWanted implements UDF1<byte @Nullable [], Boolean> {
    private static final long serialVersionUID = 1L;

    private final Broadcast<byte[][]> packed;
    private final byte[][] starts;
    private final @Nullable BloomFilter[] filters;

    MayBeWanted(Broadcast<byte[][]> packed, byte[][] starts) {
      this.packed = packed;
      this.starts = starts;
      this.filters = new BloomFilter[starts.length + 1];
    }

    @Override
    public Boolean call(byte @Nullable [] key) throws IOException {
      if (key == null) {
        return false;
      }
      int range = range(starts, key);
      BloomFilter filter = filters[range];
      if (filter == null) {
        filter = BloomFilter.readFrom(new ByteArrayInputStream(packed.value()[range]));
        filters[range] = filter;
      }
      return filter.mightContainLong(hash(key));
    }
  }

  private static Iterator<Tuple2<Integer, byte[][]>> byRange(
      List<byte[]> rows, int width, byte[][] starts) {
    return rows.stream()
        .collect(
            Collectors.groupingBy(row -> range(starts, TableReader.row(row, width).getBinary(KEY))))
        .entrySet()
        .stream()
        .map(range -> new Tuple2<>(range.getKey(), range.getValue().toArray(byte[][]::new)))
        .iterator();
  }

  @Override
  public List<ByteString> firstKeys(int most) {
    Column key = column("key");
    Dataset<Row> keys = table.select(key().cast(DataTypes.BinaryType).as("key"));
    return explaining(() -> keys.where(key.isNotNull()).orderBy(key).takeAsList(most)).stream()
        .map(row -> ByteString.copyOf((byte[]) row.get(0)))
        .toList();
  }

  /** The values that are not null, as text. A table of versions gives those of each version. */
  @Override
  public List<StoredValue> storedRow(ByteString key) {
    List<Column> fields = new ArrayList<>(List.of(column(field(VALID_FROM))));
    for (int i = 0; i < present.size(); i++) {
      fields.add(column(field(FIRST_CELL + i)).cast("string").cast("binary"));
    }
    Dataset<Row> rows =
        scan(present)
            .where(column(field(KEY)).cast(DataTypes.BinaryType).equalTo(lit(key.toBytes())))
            .orderBy(column(field(VALID_FROM)).desc())
            .select(fields.toArray(Column[]::new));
    List<StoredValue> values = new ArrayList<>();
    for (Row row : explaining(() -> rows.takeAsList(ROWS_SHOWN))) {
      Instant from = row.isNullAt(0) ? null : DateTimeUtils.microsToInstant(row.getLong(0));
      for (int i = 0; i < present.size(); i++) {
        if (row.get(i + 1) instanceof byte[] text) {
          values.add(new StoredValue(present.get(i).name(), ByteString.copyOf(text), from));
        }
      }
    }
    return values;
  }

  private <T> T explaining(Supplier<T> read) {
    try {
      return read.get();
    } catch (Exception e) {
      if (TableFailures.mayBeOfVectorizedReader(e) && useRowReader()) {
        return explaining(read);
      }
      throw TableFailures.explain(dimension.table(), e);
    }
  }

  /**
   * Spark's vectorized Parquet reader refuses some valid files, such as DuckDB's short ones. The
   * session is the table's own.
   *
   * @return whether that reader was in use
   */
  private boolean useRowReader() {
    boolean wasVectorized = Boolean.parseBoolean(table.sparkSession().conf().get(VECTORIZED));
    table.sparkSession().conf().set(VECTORIZED, false);
    return wasVectorized;
  }

  @Override
  public void close() {
    if (kept != null) {
      kept.unpersist(false);
    }
  }
}
