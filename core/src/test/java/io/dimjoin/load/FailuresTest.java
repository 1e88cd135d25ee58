package io.dimjoin.load;

import static io.dimjoin.load.Tables.NAME;
import static io.dimjoin.load.Tables.bytes;
import static io.dimjoin.load.Tables.key;
import static io.dimjoin.load.Tables.keys;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.Dimension;
import io.dimjoin.Dimension.Read;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.DimjoinException.Kind;
import io.dimjoin.HBaseSettings;
import io.dimjoin.hbase.ReadMethod;
import io.dimjoin.internal.hbase.CellReader;
import io.dimjoin.testing.Shared;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.util.Bytes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A failure is named, and never becomes a miss. */
class FailuresTest {
  private static Dimension dimension;

  @BeforeAll
  static void fill() throws IOException {
    dimension = Tables.numbered("failures", 10, i -> "n" + i);
    try (Admin admin = Tables.admin()) {
      admin.snapshot("failures_snapshot", TableName.valueOf("failures"));
    }
  }

  private static void fails(
      HBaseSettings settings, Dimension dimension, Kind kind, String... words) {
    try (DimensionLoader loader = Tables.loader(settings)) {
      fails(loader, dimension, kind, words);
    }
  }

  private static void fails(
      DimensionLoader loader, Dimension dimension, Kind kind, String... words) {
    assertThatThrownBy(() -> loader.load(dimension, keys(3, 1)))
        .hasMessageContainingAll(words)
        .isInstanceOfSatisfying(DimjoinException.class, e -> assertThat(e.kind()).isEqualTo(kind));
  }

  @Test
  @Timeout(25)
  void aClosedPortNamesTheQuorum() throws IOException {
    String quorum;
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      quorum = "127.0.0.1:" + socket.getLocalPort();
    }
    HBaseSettings settings = HBaseSettings.of(quorum).withTimeout(Duration.ofMillis(500));
    fails(settings, dimension, Kind.UNAVAILABLE, quorum, "in 0.5 s");
  }

  @Test
  void noQuorum() {
    fails(HBaseSettings.DEFAULTS, dimension, Kind.INVALID, "No HBase quorum");
    fails(HBaseSettings.of(" "), dimension, Kind.INVALID, "No HBase quorum");
  }

  @Test
  void aMissingTableOrFamily() {
    HBaseSettings settings = Shared.hbase().settings();
    fails(settings, Dimension.of("Failures", NAME), Kind.INPUT_MISSING, "no table 'Failures'");
    fails(settings, Dimension.of("no:such", NAME), Kind.INPUT_MISSING, "no table 'no:such'");
    fails(settings, Dimension.of("a b", NAME), Kind.INVALID, "not an HBase table name");
    for (Read read : Read.values()) {
      Dimension wrong = Dimension.of("failures", DimensionColumn.of("x", "cf:x")).withRead(read);
      fails(settings, wrong, Kind.INVALID, "no column family 'cf'", "are: v, w.");
    }
  }

  @Test
  void aFailedScanPrintsNoStackTrace() {
    PrintStream original = System.err;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    PrintStream capture = new PrintStream(printed, true, StandardCharsets.UTF_8);
    System.setErr(capture);
    try {
      Dimension wrong =
          Dimension.of("failures", DimensionColumn.of("x", "cf:x")).withRead(Read.SCAN);
      fails(Shared.hbase().settings(), wrong, Kind.INVALID, "no column family 'cf'");
      assertThat(System.err).isSameAs(capture);
    } finally {
      System.setErr(original);
    }
    assertThat(printed.toString(StandardCharsets.UTF_8))
        .doesNotContain("NoSuchColumnFamilyException");
  }

  @Test
  void aDisabledTable() throws IOException {
    Dimension disabled = Tables.numbered("failures_disabled", 3, i -> "n");
    try (Admin admin = Tables.admin();
        DimensionLoader early = Tables.loader()) {
      early.source(disabled.withRead(Read.SCAN));
      admin.disableTable(TableName.valueOf(disabled.table()));
      fails(Shared.hbase().settings(), disabled, Kind.UNAVAILABLE, "disabled.");
      fails(early, disabled.withRead(Read.SCAN), Kind.UNAVAILABLE, "failures_disabled");
    }
  }

  @Test
  void asOfNeedsHistory() throws IOException {
    TableName table = Shared.hbase().createTable("failures_history", "v");
    Dimension old = Dimension.of("failures_history", NAME).withAsOf(Instant.ofEpochMilli(1500));
    fails(Shared.hbase().settings(), old, Kind.INVALID, "Family 'v'", "one version");
    try (Admin admin = Tables.admin()) {
      admin.modifyColumnFamily(
          table,
          ColumnFamilyDescriptorBuilder.newBuilder(bytes("v"))
              .setMaxVersions(3)
              .setTimeToLive(60)
              .build());
    }
    fails(Shared.hbase().settings(), old, Kind.INVALID, "cells for 60 s");
  }

  @Test
  void aSnapshotThatCannotBeRead(@TempDir Path links) throws IOException {
    HBaseSettings files = Tables.forSnapshots(links);
    Dimension snapshot = dimension.withSnapshot("failures_snapshot");
    fails(files, dimension.withSnapshot("none"), Kind.INPUT_MISSING, "no snapshot 'none'");
    fails(Shared.hbase().settings(), snapshot, Kind.INVALID, "hbase.rootdir");
    fails(
        files,
        Dimension.of("other", NAME).withSnapshot("failures_snapshot"),
        Kind.INVALID,
        "is of table 'failures'");
    Dimension wrong = Dimension.of("failures", DimensionColumn.of("x", "cf:x"));
    fails(
        files,
        wrong.withSnapshot("failures_snapshot"),
        Kind.INVALID,
        "no column family 'cf'",
        "are: v, w.");
    assertThat(links).isEmptyDirectory();
    Path file = Files.createFile(links.resolve("file"));
    fails(Tables.forSnapshots(file), snapshot, Kind.INVALID, "hbase.fs.tmp.dir");
  }

  @Test
  void aSnapshotsLostLinksAreNoMisses(@TempDir Path links) throws IOException {
    Dimension snapshot = dimension.withSnapshot("failures_snapshot");
    List<byte[]> keys = List.of(bytes(key(1)));
    try (DimensionLoader loader = Tables.loader(Tables.forSnapshots(links));
        CellReader reader = new CellReader(loader.source(snapshot), List.of(NAME))) {
      assertThat(reader.readSome(keys)[0].isEmpty()).isFalse();
      FileUtils.cleanDirectory(links.toFile());
      assertThatThrownBy(() -> reader.readSome(keys))
          .hasMessageContaining("are gone")
          .isInstanceOfSatisfying(
              DimjoinException.class, e -> assertThat(e.kind()).isEqualTo(Kind.UNAVAILABLE));
    }
  }

  @ParameterizedTest
  @EnumSource
  void aRegionThatSplitsAndMovesLosesNothing(ReadMethod method) throws Exception {
    Dimension moving =
        Tables.numbered("failures_" + method, 6_000, i -> "n" + i)
            .withRead(method == ReadMethod.GET ? Read.GET : Read.SCAN);
    TableName table = TableName.valueOf(moving.table());
    List<String> keys = method == ReadMethod.SCAN ? keys(6_000, 1) : keys(3_000, 2);
    List<byte[]> wanted = keys.stream().map(Tables::bytes).toList();
    List<String> found = new ArrayList<>();
    try (Admin admin = Tables.admin();
        DimensionLoader loader = Tables.loader();
        CellReader reader = new CellReader(loader.source(moving), List.of(NAME))) {
      while (found.size() < keys.size()) {
        for (Result row : reader.readSome(wanted.subList(found.size(), keys.size()))) {
          found.add(Bytes.toString(row.getRow()));
        }
        if (found.size() == 1_000) {
          admin
              .splitRegionAsync(admin.getRegions(table).get(0).getRegionName(), bytes(key(3_000)))
              .get();
          for (RegionInfo region : admin.getRegions(table)) {
            admin.move(region.getEncodedNameAsBytes());
          }
        }
      }
      assertThat(admin.getRegions(table)).hasSize(2);
      assertThat(reader.methods()).containsExactly(method);
    }
    assertThat(found).isEqualTo(keys);
  }
}
