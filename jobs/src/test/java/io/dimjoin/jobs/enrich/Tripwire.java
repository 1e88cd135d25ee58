package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.internal.hbase.LocalHBase;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.coprocessor.ObserverContext;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessor;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.coprocessor.RegionObserver;
import org.apache.hadoop.hbase.regionserver.HRegion;
import org.apache.hadoop.hbase.regionserver.InternalScanner;

/**
 * Makes something happen at an exact point of a run: a region server does it in the middle of the
 * run's reads, which wait meanwhile. By then the files are pinned, claimed and read for their keys.
 */
final class Tripwire {
  private static final Map<TableName, Tripwire> ARMED = new ConcurrentHashMap<>();

  interface Event {
    void happen() throws Exception;
  }

  private final AtomicInteger readsLeft;
  private final Event event;
  private final CompletableFuture<Boolean> happened = new CompletableFuture<>();

  private Tripwire(int reads, Event event) {
    this.readsLeft = new AtomicInteger(reads);
    this.event = event;
  }

  /** Trips once, after so many gets or calls of a scan on the table's present regions. */
  static Tripwire after(int reads, LocalHBase hbase, String table, Event event) throws IOException {
    TableName name = TableName.valueOf(table);
    for (var server : hbase.cluster().getLiveRegionServers()) {
      for (HRegion region : server.getRegionServer().getRegions(name)) {
        region
            .getCoprocessorHost()
            .load(
                Observer.class, RegionCoprocessor.PRIORITY_USER, region.getReadOnlyConfiguration());
      }
    }
    Tripwire wire = new Tripwire(reads, event);
    ARMED.put(name, wire);
    return wire;
  }

  /** Fails unless the event took place and threw nothing. */
  void assertTripped() throws Exception {
    assertThat(readsLeft.get()).as("reads that never came").isNegative();
    assertThat(happened.get(2, TimeUnit.MINUTES)).isTrue();
  }

  private void count() {
    if (readsLeft.getAndDecrement() == 0) {
      // On a thread of its own: a server's handler would make its calls in the client's name.
      new Thread(this::happen).start();
      happened.exceptionally(failure -> false).join();
    }
  }

  private void happen() {
    try {
      event.happen();
      happened.complete(true);
    } catch (Exception | AssertionError e) {
      happened.completeExceptionally(e);
    }
  }

  /** Public because HBase makes it. Its calls come before a region is locked for the read. */
  public static final class Observer implements RegionCoprocessor, RegionObserver {
    @Override
    public Optional<RegionObserver> getRegionObserver() {
      return Optional.of(this);
    }

    @Override
    public void preGetOp(
        ObserverContext<RegionCoprocessorEnvironment> context, Get get, List<Cell> cells) {
      count(context);
    }

    @Override
    public boolean preScannerNext(
        ObserverContext<RegionCoprocessorEnvironment> context,
        InternalScanner scanner,
        List<Result> results,
        int limit,
        boolean hasNext) {
      count(context);
      return hasNext;
    }

    private static void count(ObserverContext<RegionCoprocessorEnvironment> context) {
      TableName table = context.getEnvironment().getRegionInfo().getTable();
      Optional.ofNullable(ARMED.get(table)).ifPresent(Tripwire::count);
    }
  }
}
