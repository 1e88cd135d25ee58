package io.dimjoin.hbase;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.TableDescriptor;
import org.apache.hadoop.hbase.filter.FirstKeyOnlyFilter;
import org.apache.hadoop.hbase.util.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * The driver's hold on a dimension's table. Opening it proves that the table can be reached, so
 * that a dead HBase fails once and quickly, not in every attempt of every task. Not thread-safe.
 */
public final class DimensionTable implements AutoCloseable {
  private final Calls calls;
  private final RowStore store;
  private Source source;

  private DimensionTable(Source source) {
    this.source = source;
    this.calls = source.calls();
    this.store = source.open(calls);
  }

  public static DimensionTable open(Cluster cluster, Dimension dimension) {
    DimensionTable table = new DimensionTable(new Source(cluster, dimension, null, Map.of()));
    try {
      table.source = table.calls.run(table::prepare);
      return table;
    } catch (RuntimeException e) {
      table.close();
      throw e;
    }
  }

  private Source prepare() throws IOException {
    Cluster cluster = source.cluster();
    if (store instanceof SnapshotFiles snapshot) {
      snapshot.check();
      return checked(cluster, snapshot.descriptor(), snapshot.taken());
    }
    LiveTable live = (LiveTable) store;
    if (live.lacksKerberosSettings()) {
      throw DimjoinException.invalid(
          "%s needs Kerberos, which this job's settings do not say. Give it the cluster's hbase-site.xml, and submit with --principal and --keytab."
              .formatted(source.cluster()));
    }
    live.locate();
    if (live.isSecured()) {
      // A missing permission is then found once, and not by every attempt of every task.
      live.get(CellRequest.existence(source.dimension()).gets(List.of(new byte[1])), 1);
      cluster = cluster.with(live.tokenForExecutors());
    }
    // Only as-of needs the master, which reads do without.
    return checked(
        cluster, source.dimension().asOf() == null ? null : live.descriptor().orElse(null), null);
  }

  private Source checked(
      Cluster cluster, @Nullable TableDescriptor descriptor, @Nullable Instant snapshotTaken) {
    if (descriptor != null) {
      check(descriptor);
    }
    Instant asOf = source.dimension().asOf();
    Instant present = snapshotTaken == null ? Instant.now() : snapshotTaken;
    return new Source(
        cluster,
        source.dimension(),
        snapshotTaken,
        asOf == null
            ? Map.of()
            : PastValues.keptVersions(
                source.dimension(), descriptor, Duration.between(asOf, present)));
  }

  private void check(TableDescriptor descriptor) {
    Dimension dimension = source.dimension();
    if (!descriptor.getTableName().equals(source.tableName())) {
      throw DimjoinException.invalid(
          "Snapshot '%s' is of table '%s', not '%s'. Correct the table or the snapshot."
              .formatted(dimension.snapshot(), descriptor.getTableName(), dimension.table()));
    }
    for (byte[] name : CellRequest.existence(dimension).families()) {
      if (!descriptor.hasColumnFamily(name)) {
        throw Calls.noSuchFamily(
            dimension.table(),
            Bytes.toStringBinary(name),
            descriptor.getColumnFamilyNames().stream().map(Bytes::toStringBinary).toList());
      }
    }
  }

  public Source source() {
    return source;
  }

  /** The table's size, where the region servers will tell it and it has few regions. */
  public OptionalLong megabytes() {
    return store instanceof LiveTable live ? calls.run(live::megabytes) : OptionalLong.empty();
  }

  /** The first keys, in order, of the rows that have a declared cell. */
  public List<byte[]> firstKeys(int most) {
    return calls.run(() -> keys(CellRequest.existence(source.dimension()).scan(null), most));
  }

  /** The first keys, in order, whatever cells their rows have. */
  public List<byte[]> anyKeys(int most) {
    return calls.run(() -> keys(new Scan().setFilter(new FirstKeyOnlyFilter()), most));
  }

  private List<byte[]> keys(Scan scan, int most) throws IOException {
    List<byte[]> keys = new ArrayList<>();
    Pace pace = new Pace(source.rateLimit());
    while (keys.size() < most) {
      int wanted = keys.size() + Math.min(most - keys.size(), pace.largestRequest());
      pace.await(wanted - keys.size());
      store.scan(
          new Scan(scan).setCacheBlocks(false).setLimit(wanted - keys.size()),
          row -> keys.add(row.getRow()) && keys.size() < wanted);
      if (keys.size() < wanted) {
        break;
      }
      scan.withStartRow(keys.get(wanted - 1), false);
    }
    return keys;
  }

  /** Every cell of a row, declared or not, for showing to a person. */
  public Result wholeRow(byte[] key) {
    return calls.run(
        () -> {
          List<Result> rows = new ArrayList<>();
          Scan scan = new Scan().withStartRow(key).withStopRow(key, true).setCacheBlocks(false);
          store.scan(scan.setTimeRange(0, CellRequest.before(source.dimension())), rows::add);
          return rows.isEmpty() ? Result.EMPTY_RESULT : rows.get(0);
        });
  }

  @Override
  public void close() {
    store.close();
  }
}
