package io.dimjoin.hbase;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.RegionMetrics;
import org.apache.hadoop.hbase.Size;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.TableNotEnabledException;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.RegionLocator;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptor;
import org.apache.hadoop.hbase.security.AccessDeniedException;
import org.apache.hadoop.hbase.security.User;
import org.jspecify.annotations.Nullable;

/** A table as its region servers serve it. */
final class LiveTable implements RowStore {
  /** A table of more regions than this is not small, and is not worth a call to each server. */
  private static final int MOST_REGIONS_MEASURED = 32;

  /** What {@code hbase:meta} adds to a table's name and a key, with room to spare. */
  private static final int REGION_NAME_BYTES = 20;

  private final SharedConnection connection;
  private final TableName name;
  private final Runnable heard;
  private boolean closed;

  /**
   * @param heard told of each sign of life during a scan
   */
  LiveTable(Cluster cluster, TableName name, Runnable heard) {
    this.connection = SharedConnection.acquire(cluster);
    this.name = name;
    this.heard = heard;
  }

  @Override
  public void scan(Scan scan, Predicate<Result> more) throws IOException {
    locateIfLong(scan.getStartRow());
    try (Table table = connection.get().getTable(name);
        ResultScanner scanner = table.getScanner(scan.setNeedCursorResult(true))) {
      for (Result row = scanner.next(); row != null; row = scanner.next()) {
        heard.run();
        if (!row.isCursor() && !more.test(row)) {
          return;
        }
      }
    }
  }

  @Override
  public List<byte[]> regionStarts() throws IOException {
    try (RegionLocator locator = connection.get().getRegionLocator(name)) {
      return List.of(locator.getStartKeys());
    }
  }

  Result[] get(List<Get> gets) throws IOException {
    for (Get get : gets) {
      locateIfLong(get.getRow());
    }
    try (Table table = connection.get().getTable(name)) {
      return table.get(gets);
    }
  }

  /**
   * The client cannot look up the region of a key that is nearly as long as a key may be. It can
   * look up the key's head, which lies in the same region, and then remembers the answer.
   */
  private void locateIfLong(byte[] key) throws IOException {
    int longest = HConstants.MAX_ROW_LENGTH - name.getName().length - REGION_NAME_BYTES;
    if (key.length > longest) {
      try (RegionLocator locator = connection.get().getRegionLocator(name)) {
        locator.getRegionLocation(Arrays.copyOf(key, longest), true);
      }
    }
  }

  /** Fails unless the cluster answers and has the table. Reads none of its rows. */
  void locate() throws IOException {
    try (RegionLocator locator = connection.get().getRegionLocator(name);
        Admin admin = connection.get().getAdmin()) {
      locator.getRegionLocation(new byte[0], true);
      // Answered from hbase:meta. Gets would only retry in silence until the timeout.
      if (admin.isTableDisabled(name)) {
        throw new TableNotEnabledException(name);
      }
    }
  }

  boolean isSecured() throws IOException {
    return User.isHBaseSecurityEnabled(connection.get().getConfiguration());
  }

  boolean lacksKerberosSettings() throws IOException {
    return !isSecured() && SecurityProbe.turnsAway(connection.get());
  }

  @Nullable DelegationToken tokenForExecutors() throws IOException {
    return connection.tokenForExecutors();
  }

  /** Empty for a user who may only read: the descriptor needs ADMIN or CREATE permission. */
  Optional<TableDescriptor> descriptor() throws IOException {
    try (Table table = connection.get().getTable(name)) {
      return Optional.of(table.getDescriptor());
    } catch (AccessDeniedException e) {
      return Optional.empty();
    }
  }

  /** Uncompressed, in files and memory, rounded up; empty where the servers will not say. */
  OptionalLong megabytes() throws IOException {
    try (RegionLocator locator = connection.get().getRegionLocator(name);
        Admin admin = connection.get().getAdmin()) {
      List<HRegionLocation> regions = locator.getAllRegionLocations();
      if (regions.size() > MOST_REGIONS_MEASURED
          || regions.stream().anyMatch(region -> region.getServerName() == null)) {
        return OptionalLong.empty();
      }
      double megabytes = 0;
      for (var server : regions.stream().map(HRegionLocation::getServerName).distinct().toList()) {
        for (RegionMetrics region : admin.getRegionMetrics(server, name)) {
          megabytes +=
              region.getUncompressedStoreFileSize().get(Size.Unit.MEGABYTE)
                  + region.getMemStoreSize().get(Size.Unit.MEGABYTE);
        }
      }
      return OptionalLong.of(Math.max(1, (long) megabytes));
    } catch (IOException e) {
      // The size only picks a way to read. If the table is really down, the read will say so.
      return OptionalLong.empty();
    }
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      connection.release();
    }
  }
}
