package io.dimjoin.load;

import static io.dimjoin.load.Tables.NAME;
import static io.dimjoin.load.Tables.key;
import static io.dimjoin.load.Tables.keys;
import static io.dimjoin.load.Tables.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.Dimension;
import io.dimjoin.HBaseSettings;
import io.dimjoin.internal.hbase.CellReader;
import io.dimjoin.internal.sql.DimjoinTables;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.ServerName;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.MetricsConnection;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.coprocessor.ObserverContext;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessor;
import org.apache.hadoop.hbase.coprocessor.RegionCoprocessorEnvironment;
import org.apache.hadoop.hbase.coprocessor.RegionObserver;
import org.apache.hadoop.hbase.filter.FilterBase;
import org.apache.hadoop.hbase.ipc.BlockingRpcClient;
import org.apache.hadoop.hbase.ipc.HBaseRpcController;
import org.apache.hadoop.hbase.ipc.NettyRpcClient;
import org.apache.hadoop.hbase.security.User;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.ScanRequest;
import org.apache.hadoop.hbase.shaded.protobuf.generated.ClientProtos.ScanResponse;
import org.apache.hadoop.hbase.util.Threads;
import org.apache.hbase.thirdparty.com.google.protobuf.BlockingRpcChannel;
import org.apache.hbase.thirdparty.com.google.protobuf.ServiceException;
import org.junit.jupiter.api.Test;

/** Reads that the HBase client, left to itself, gets wrong or never finishes. */
class HardReadsTest {
  /**
   * Loses the reply that ends a region's scan, and answers the retry with no rows, as a server
   * without HBASE-28595 does.
   */
  public static final class LosesLastReplies extends NettyRpcClient {
    static final Set<Long> CLOSED = ConcurrentHashMap.newKeySet();

    public LosesLastReplies(
        Configuration conf,
        String cluster,
        SocketAddress local,
        MetricsConnection metrics,
        Map<String, byte[]> attributes) {
      super(conf, cluster, local, metrics);
    }

    @Override
    public BlockingRpcChannel createBlockingRpcChannel(ServerName server, User user, int timeout) {
      BlockingRpcChannel real = super.createBlockingRpcChannel(server, user, timeout);
      return (method, controller, request, prototype) -> {
        if (!(request instanceof ScanRequest next
            && next.hasScannerId()
            && next.hasNextCallSeq())) {
          return real.callBlockingMethod(method, controller, request, prototype);
        }
        if (CLOSED.contains(next.getScannerId())) {
          return ScanResponse.getDefaultInstance();
        }
        ScanResponse reply =
            (ScanResponse) real.callBlockingMethod(method, controller, request, prototype);
        if (!reply.getMoreResultsInRegion() && CLOSED.size() < 3) {
          CLOSED.add(next.getScannerId());
          ((HBaseRpcController) controller).reset();
          throw new ServiceException(new IOException("Connection reset"));
        }
        return reply;
      };
    }
  }

  @Test
  void aLostLastReplyLosesNoRows() throws IOException {
    Dimension dimension =
        Tables.numbered("hard_lost", 90, i -> "n" + i, key(30), key(60))
            .withRead(Dimension.Read.SCAN);
    HBaseSettings settings =
        Shared.hbase()
            .settings()
            .withProperty("hbase.rpc.client.impl", LosesLastReplies.class.getName())
            .withProperty("hbase.client.scanner.caching", "20");
    try (DimensionLoader loader = Tables.loader(settings);
        LoadedDimension rows = loader.load(dimension, keys(90, 1))) {
      assertThat(LosesLastReplies.CLOSED).hasSize(3);
      assertThat(rows.stats().rows()).isEqualTo(90);
    }
  }

  /** Makes a scan take 10 ms for each row that it passes. */
  public static final class SlowScans implements RegionCoprocessor, RegionObserver {
    @Override
    public Optional<RegionObserver> getRegionObserver() {
      return Optional.of(this);
    }

    @Override
    public void preScannerOpen(ObserverContext<RegionCoprocessorEnvironment> context, Scan scan) {
      scan.setFilter(
          new FilterBase() {
            @Override
            public boolean filterRowKey(Cell row) {
              Threads.sleep(10);
              return false;
            }
          });
    }
  }

  @Test
  void aLongSparseScanIsNoSilence() throws IOException {
    try (Admin admin = Tables.admin()) {
      admin.createTable(
          TableDescriptorBuilder.newBuilder(TableName.valueOf("hard_slow"))
              .setColumnFamily(ColumnFamilyDescriptorBuilder.of("v"))
              .setCoprocessor(SlowScans.class.getName())
              .build());
    }
    Tables.put(
        "hard_slow",
        IntStream.range(0, 400)
            .mapToObj(i -> row(key(i), i == 399 ? "v:name=last" : "v:other=x"))
            .toList());
    HBaseSettings settings =
        Shared.hbase()
            .settings()
            .withTimeout(Duration.ofSeconds(3))
            .withProperty("hbase.rpc.timeout", "60000")
            .withProperty("hbase.rpc.read.timeout", "60000");
    assertThat(
            TextRows.lines(
                DimjoinTables.read(Shared.spark(), Dimension.of("hard_slow", NAME), settings)))
        .containsExactly(key(399) + "|last");
  }

  @Test
  void largeRowsComeInSmallBatches() throws IOException {
    String megabyte = "x".repeat(1 << 20);
    Dimension dimension = Tables.numbered("hard_large", 200, i -> "small");
    for (int i = 200; i < 330; i++) {
      Tables.put("hard_large", List.of(row(key(i), "v:name=" + megabyte)));
    }
    List<byte[]> keys = keys(330, 1).stream().map(Tables::bytes).toList();
    try (DimensionLoader loader = Tables.loader()) {
      // Large from the start; and after small rows, when only the server's 100 MB bound the reply.
      for (int first : List.of(200, 0)) {
        try (CellReader reader = new CellReader(loader.source(dimension), List.of(NAME))) {
          for (int done = first; done < keys.size(); ) {
            Result[] rows = reader.readSome(keys.subList(done, keys.size()));
            assertThat(Arrays.stream(rows).mapToLong(Result::getTotalSizeOfCells).sum() >> 20)
                .isLessThan(first == 0 ? 110 : 50);
            for (Result row : rows) {
              assertThat(row.getRow()).isEqualTo(keys.get(done));
              assertThat(row.value().length).isEqualTo(done++ < 200 ? 5 : 1 << 20);
            }
          }
        }
      }
    }
    try (Admin admin = Tables.admin()) {
      admin.disableTable(TableName.valueOf("hard_large"));
    }
  }

  /** Makes each cell of a get 1 MB, which saves the test from writing a gigabyte. */
  public static final class LargeCells implements RegionCoprocessor, RegionObserver {
    private static final byte[] MEGABYTE = new byte[1 << 20];

    @Override
    public Optional<RegionObserver> getRegionObserver() {
      return Optional.of(this);
    }

    @Override
    public void postGetOp(
        ObserverContext<RegionCoprocessorEnvironment> context, Get get, List<Cell> cells) {
      cells.replaceAll(
          cell -> new KeyValue(get.getRow(), Tables.bytes("v"), Tables.bytes("name"), MEGABYTE));
    }
  }

  @Test
  void aThousandCellsOfAMegabyteComeInBoundedBatches() throws IOException {
    try (Admin admin = Tables.admin()) {
      admin.createTable(
          TableDescriptorBuilder.newBuilder(TableName.valueOf("hard_gigabyte"))
              .setColumnFamily(ColumnFamilyDescriptorBuilder.of("v"))
              .setCoprocessor(LargeCells.class.getName())
              .build());
    }
    Tables.put("hard_gigabyte", keys(1_000, 1).stream().map(key -> row(key, "v:name=x")).toList());
    List<byte[]> keys = keys(1_000, 1).stream().map(Tables::bytes).toList();
    try (DimensionLoader loader = Tables.loader();
        CellReader reader =
            new CellReader(loader.source(Dimension.of("hard_gigabyte", NAME)), List.of(NAME))) {
      for (int done = 0; done < keys.size(); ) {
        Result[] rows = reader.readSome(keys.subList(done, keys.size()));
        assertThat(rows.length).isBetween(1, 50);
        for (Result row : rows) {
          assertThat(row.getRow()).isEqualTo(keys.get(done++));
          assertThat(row.rawCells()[0].getValueLength()).isEqualTo(1 << 20);
        }
      }
    }
  }

  @Test
  void aTlsSettingThatTheClientWouldIgnoreIsRefused() {
    HBaseSettings settings = Shared.hbase().settings();
    String tls = "hbase.client.netty.tls.enabled";
    for (HBaseSettings ignored :
        List.of(
            settings.withProperty(tls, "yes"),
            settings
                .withProperty(tls, "true")
                .withProperty("hbase.rpc.client.impl", BlockingRpcClient.class.getName()))) {
      try (DimensionLoader loader = Tables.loader(ignored)) {
        assertThatThrownBy(() -> loader.load(Dimension.of("any", NAME), keys(1, 1)))
            .hasMessageContaining(tls);
      }
    }
  }
}
