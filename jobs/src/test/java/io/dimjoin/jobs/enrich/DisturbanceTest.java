package io.dimjoin.jobs.enrich;

import static io.dimjoin.jobs.enrich.Scene.unit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import io.dimjoin.internal.hbase.LocalHBase;
import io.dimjoin.jobs.enrich.Scene.Store;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.ServerName;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.RegionLocator;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hdfs.protocol.HdfsConstants;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The world changes in the middle of a run. Nothing may be lost, doubled or falsely missed. */
class DisturbanceTest {
  private static final int USERS = 600;

  /** Two units are published, and the cities have changed since. */
  private static Scene published(Store store) throws IOException {
    Scene scene = new Scene(store, USERS);
    scene.add(unit(1, 1), 0, 0, 200);
    scene.add(unit(1, 1), 1, 100, 300);
    scene.add(unit(2, 1), 0, 400, 650);
    scene.run(1).exits(0);
    scene.setCities("new", USERS);
    return scene;
  }

  private static Tripwire midRead(Scene scene, Tripwire.Event event) throws IOException {
    return Tripwire.after(2, Shared.hbase(), scene.table, event);
  }

  @ParameterizedTest
  @EnumSource
  void aFileThatLandsWaitsForTheNextRun(Store store) throws Exception {
    Scene scene = published(store);
    Map<String, List<String>> pinned = scene.expected();
    Tripwire wire = midRead(scene, () -> scene.add(unit(1, 1), 1, 300, 400));

    scene.run(1).exits(0);

    wire.assertTripped();
    assertThat(scene.published()).isEqualTo(pinned);
    assertThat(scene.run(1, "--only-changed").exits(0).states())
        .containsOnly(entry(unit(1, 1), "published"), entry(unit(2, 1), "skipped"));
    scene.assertAllPublished();
  }

  /** Other keys in as many rows and bytes would all be false misses, and no count would show it. */
  @ParameterizedTest
  @CsvSource({"LOCAL, 200", "LOCAL, 20", "HDFS, 200", "HDFS, 20"})
  void aFileThatIsReplacedFailsItsUnit(Store store, int rows) throws Exception {
    Scene scene = published(store);
    Path file = scene.visible(new Path(scene.facts, unit(1, 1) + "/hour=00")).get(0).getPath();
    failsOneUnit(
        scene,
        file.getName() + " has changed",
        () -> {
          Path other = scene.add(unit(1, 1), 0, 300, 300 + rows);
          scene.fs.delete(file, false);
          assertThat(scene.fs.rename(other, file)).isTrue();
        });
  }

  @ParameterizedTest
  @EnumSource
  void aFileThatVanishesFailsItsUnitWhateverSparkIsToldToIgnore(Store store) throws Exception {
    Scene scene = published(store);
    scene.job("spark.\"spark.sql.files.ignoreMissingFiles\" = true");
    failsOneUnit(scene, "has vanished", () -> scene.removeFacts(unit(1, 1) + "/hour=01"));
  }

  @ParameterizedTest
  @EnumSource
  void aFileThatVanishesBeforeItsTurnFailsItsUnitToo(Store store) throws Exception {
    Scene scene = published(store);
    Path file = scene.add(unit(1, 2), 0, 0, 10);
    scene.add(unit(1, 2), 1, 0, 10);
    scene.job(BackfillTest.DAY_BY_DAY);
    Tripwire wire = midRead(scene, () -> scene.fs.delete(file, false));

    assertThat(scene.backfill(1, 2).exits(4).err()).contains(file.getName() + " has vanished");

    wire.assertTripped();
    assertThat(scene.backfill(1, 2, "--resume").exits(0).out()).contains("1 published, 2 skipped");
    scene.assertAllPublished();
  }

  private static void failsOneUnit(Scene scene, String message, Tripwire.Event event)
      throws Exception {
    Map<Path, String> before = scene.digests(unit(1, 1));
    Tripwire wire = midRead(scene, event);

    JobRun run = scene.run(1, "--keep-going").exits(4);

    wire.assertTripped();
    assertThat(run.err()).contains(message);
    assertThat(run.states())
        .containsOnly(entry(unit(1, 1), "refused"), entry(unit(2, 1), "published"));
    assertThat(scene.digests(unit(1, 1))).isEqualTo(before);
    assertThat(scene.published().get(unit(2, 1))).isEqualTo(scene.expected().get(unit(2, 1)));
    scene.run(1, "--only-changed", "--accept-loss").exits(0);
    scene.assertAllPublished();
  }

  @ParameterizedTest
  @CsvSource({"LOCAL, get", "LOCAL, scan", "HDFS, get", "HDFS, scan"})
  void aRegionThatSplitsAndMovesChangesNoRow(Store store, String read) throws Exception {
    Scene scene = published(store);
    scene.job(
        "dimensions.users.read = " + read,
        "hbase { timeout = 2m, properties.\"hbase.client.scanner.caching\" = 50 }");
    Tripwire wire = midRead(scene, () -> splitAndMove(TableName.valueOf(scene.table)));

    JobRun run = scene.run(1).exits(0);

    wire.assertTripped();
    scene.assertAllPublished();
    assertThat(run.join(0).get("missed").asInt()).isEqualTo(50);
  }

  private static void splitAndMove(TableName table) throws Exception {
    try (Admin admin = Shared.hbase().connection().getAdmin();
        RegionLocator locator = Shared.hbase().connection().getRegionLocator(table)) {
      byte[] middle = Bytes.toBytes(Scene.uid(250));
      admin.splitRegionAsync(admin.getRegions(table).get(0).getRegionName(), middle).get();
      HRegionLocation upper = locator.getRegionLocation(middle, true);
      ServerName other =
          admin.getRegionServers().stream()
              .filter(server -> !server.equals(upper.getServerName()))
              .findFirst()
              .orElseThrow();
      admin.move(upper.getRegion().getEncodedNameAsBytes(), other);
      assertThat(upper.getRegion().getStartKey()).isEqualTo(middle);
      assertThat(locator.getRegionLocation(middle, true).getServerName()).isEqualTo(other);
    }
  }

  /** One HBase of its own stops under two runs at once, since it is slow to start. */
  @Test
  @Tag("platforms")
  void anHBaseThatStopsIsNeverAMiss() throws Exception {
    List<Scene> scenes = List.of(published(Store.LOCAL), published(Store.HDFS));
    LocalHBase hbase = LocalHBase.start(Shared.folder("doomed"));
    CyclicBarrier bothReading =
        new CyclicBarrier(2, () -> hbase.cluster().getRegionServer(0).abort("a test stops it"));
    List<Tripwire> wires = new ArrayList<>();
    List<Map<Path, String>> before = new ArrayList<>();
    try (hbase) {
      for (Scene scene : scenes) {
        fill(hbase, scene.table);
        before.add(scene.digests("."));
        scene.job(
            "hbase { quorum = \"%s\", timeout = 10s, batch-size = 50 }".formatted(hbase.quorum()));
        wires.add(
            Tripwire.after(120, hbase, scene.table, () -> bothReading.await(1, TimeUnit.MINUTES)));
      }
      List<CompletableFuture<JobRun>> runs =
          scenes.stream()
              .map(s -> CompletableFuture.supplyAsync(() -> s.run(1), r -> new Thread(r).start()))
              .toList();

      for (int i = 0; i < scenes.size(); i++) {
        assertThat(runs.get(i).get().exits(4).err()).contains(hbase.quorum());
        wires.get(i).assertTripped();
        assertThat(scenes.get(i).digests(".")).isEqualTo(before.get(i));
        assertThat(scenes.get(i).leftovers()).isEmpty();
      }
    }
  }

  private static void fill(LocalHBase hbase, String name) throws IOException {
    byte[] city = Bytes.toBytes("city");
    try (Table table = hbase.connection().getTable(hbase.createTable(name, "v"))) {
      table.put(
          IntStream.range(0, USERS)
              .mapToObj(user -> new Put(Bytes.toBytes(Scene.uid(user))))
              .map(put -> put.addColumn(Bytes.toBytes("v"), city, city))
              .toList());
    }
  }

  @Test
  void aFullHdfsLosesNoOldOutput() throws Exception {
    Scene scene = published(Store.HDFS);
    Map<Path, String> before = scene.digests(".");
    var hdfs = Shared.hdfs().getFileSystem();
    Tripwire wire =
        midRead(scene, () -> hdfs.setQuota(scene.output, HdfsConstants.QUOTA_DONT_SET, 1));

    assertThat(scene.run(1).exits(4).err()).contains("quota");

    wire.assertTripped();
    assertThat(scene.digests(".")).isEqualTo(before);
    hdfs.setQuota(scene.output, HdfsConstants.QUOTA_DONT_SET, HdfsConstants.QUOTA_RESET);
    scene.run(1).exits(0);
    scene.assertAllPublished();
  }

  @ParameterizedTest
  @EnumSource
  void aBackfillDoesNotUndoTheNightlyRunsLateHours(Store store) throws Exception {
    Scene scene = published(store);
    scene.add(unit(1, 2), 0, 0, 10);
    scene.job(BackfillTest.DAY_BY_DAY);
    Tripwire wire =
        midRead(
            scene,
            () -> {
              scene.add(unit(1, 2), 23, 10, 20);
              scene.run(2).exits(0);
            });

    scene.backfill(1, 2).exits(0);

    wire.assertTripped();
    scene.assertAllPublished();
  }
}
