package io.dimjoin.testing;

import java.util.List;
import java.util.function.ToLongFunction;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.regionserver.HRegion;

/**
 * What the shared HBase's region servers have counted for one table since {@link #start}. A region
 * forgets its counts when it closes, so split and move regions before starting.
 */
public final class Counters {
  private final List<HRegion> regions;
  private final long readsBefore;
  private final long filteredBefore;

  private Counters(List<HRegion> regions) {
    this.regions = regions;
    this.readsBefore = sum(HRegion::getReadRequestsCount);
    this.filteredBefore = sum(HRegion::getFilteredReadRequestsCount);
  }

  public static Counters start(String table) {
    List<HRegion> regions =
        Shared.hbase().cluster().getLiveRegionServers().stream()
            .flatMap(
                thread -> thread.getRegionServer().getRegions(TableName.valueOf(table)).stream())
            .toList();
    if (regions.isEmpty()) {
      throw new IllegalArgumentException("No region of " + table + " is online");
    }
    return new Counters(regions);
  }

  /** One for each key of a get, found or not, and for each row of a scan and each scan's end. */
  public long reads() {
    return sum(HRegion::getReadRequestsCount) - readsBefore;
  }

  /** Rows that the servers looked at and did not return. */
  public long filtered() {
    return sum(HRegion::getFilteredReadRequestsCount) - filteredBefore;
  }

  private long sum(ToLongFunction<HRegion> counter) {
    return regions.stream().mapToLong(counter).sum();
  }
}
