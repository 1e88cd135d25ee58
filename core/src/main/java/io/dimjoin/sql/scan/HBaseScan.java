package io.dimjoin.sql.scan;

import io.dimjoin.CellAddress;
import io.dimjoin.DimensionColumn;
import io.dimjoin.HBaseSettings;
import io.dimjoin.hbase.Cluster;
import io.dimjoin.hbase.DimensionTable;
import io.dimjoin.hbase.KeyRanges;
import io.dimjoin.hbase.RangeReader;
import io.dimjoin.hbase.Source;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.OptionalLong;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.types.StructType;

/**
 * One query's read of a table. HBase is first called when Spark asks for the tasks.
 *
 * @param limit the most rows that any one task need give
 */
public record HBaseScan(HBaseSettings settings, Selection selection, KeyRanges keys, long limit)
    implements Scan, Batch, SupportsReportStatistics {

  private static final int KEYS_IN_TASK = 20_000;

  // Nothing is known of a row's size before it is read, so these err on the large side.
  private static final int CELL_BYTES = 256;
  private static final int FAMILY_BYTES = 4096;

  public HBaseScan withSelection(Selection other) {
    return new HBaseScan(settings, other, keys, limit);
  }

  @Override
  public StructType readSchema() {
    return selection.schema();
  }

  @Override
  public String description() {
    return "HBase keys: %s, cells: %s%s"
        .formatted(keys, selection, limit == Long.MAX_VALUE ? "" : ", limit: " + limit);
  }

  /** Unknown, which Spark takes for huge, unless the keys are listed. */
  @Override
  public Statistics estimateStatistics() {
    if (!keys.isKeyList()) {
      return new Size(OptionalLong.empty(), OptionalLong.empty());
    }
    long row = Long.BYTES;
    for (DimensionColumn column : selection.fetched()) {
      row += column.cell() instanceof CellAddress.Family ? FAMILY_BYTES : CELL_BYTES;
    }
    return new Size(OptionalLong.of(Math.max(1, keys.count()) * row), OptionalLong.empty());
  }

  private record Size(OptionalLong sizeInBytes, OptionalLong numRows) implements Statistics {}

  @Override
  public ColumnarSupportMode columnarSupportMode() {
    return ColumnarSupportMode.UNSUPPORTED;
  }

  @Override
  public Batch toBatch() {
    return this;
  }

  @Override
  public InputPartition[] planInputPartitions() {
    SparkContext context = SparkSession.active().sparkContext();
    Source source;
    try (DimensionTable table =
        DimensionTable.open(
            Cluster.of(settings, context.hadoopConfiguration()), selection.dimension())) {
      source = table.source();
    }
    List<KeyRanges> parts = split(cuts(source));
    double rate = source.rateOfEach(parts.size(), context);
    return parts.stream()
        .map(part -> new ScanTask(source, selection, part, limit, rate))
        .toArray(InputPartition[]::new);
  }

  private List<byte[]> cuts(Source source) {
    NavigableSet<byte[]> cuts = new TreeSet<>(Bytes.BYTES_COMPARATOR);
    List<byte[]> singles = keys.singleKeys();
    for (int i = KEYS_IN_TASK; i < singles.size(); i += KEYS_IN_TASK) {
      cuts.add(singles.get(i));
    }
    if (!keys.isKeyList()) {
      RangeReader.regionStarts(source).stream().filter(keys::contains).forEach(cuts::add);
    }
    List<byte[]> all = List.copyOf(cuts);
    int tasks = source.mostReaders();
    return all.size() < tasks
        ? all
        : IntStream.range(1, tasks)
            .mapToObj(task -> all.get((int) ((long) all.size() * task / tasks)))
            .toList();
  }

  private List<KeyRanges> split(List<byte[]> cuts) {
    List<KeyRanges> parts = new ArrayList<>();
    KeyRanges rest = keys;
    for (byte[] cut : cuts) {
      parts.add(rest.without(KeyRanges.from(cut)));
      rest = rest.and(KeyRanges.from(cut));
    }
    parts.add(rest);
    parts.removeIf(KeyRanges.NONE::equals);
    return parts;
  }

  @Override
  public PartitionReaderFactory createReaderFactory() {
    return task -> ((ScanTask) task).open();
  }
}
