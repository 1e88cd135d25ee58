package io.dimjoin.jobs.enrich;

import static io.dimjoin.jobs.enrich.Scene.unit;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.jobs.enrich.Scene.Store;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.Submitted;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Two processes on one output: one of the shipped jar, held in its read of HBase, and this one. */
@Tag("platforms")
class SideBySideIT {
  private static Scene scene(Store store) throws IOException {
    Scene scene = new Scene(store, 10);
    scene.add(unit(1, 1), 0, 0, 3);
    scene.add(unit(2, 1), 0, 3, 6);
    scene.add(unit(1, 2), 0, 6, 9);
    scene.job(BackfillTest.DAY_BY_DAY, "hbase.timeout = 3m");
    return scene;
  }

  private static Submitted start(Scene scene) throws IOException {
    return Submitted.start(
        "run", scene.box.jobFile.toString(), "--day=20180301", "--partition=app_id=1");
  }

  @ParameterizedTest
  @EnumSource
  void otherUnitsGoAheadAndTheSameUnitIsRefused(Store store) throws Exception {
    Scene scene = scene(store);
    Tripwire wire =
        Tripwire.after(
            1,
            Shared.hbase(),
            scene.table,
            () -> {
              scene.run(2).exits(0);
              scene.run(1, "--partition=app_id=2").exits(0);
              assertThat(scene.run(1).exits(4).err()).contains(unit(1, 1), "held by another run");
              assertThat(scene.published()).containsOnlyKeys(unit(1, 2), unit(2, 1));
            });

    try (Submitted holder = start(scene)) {
      holder.await().exits(0);
    }

    wire.assertTripped();
    scene.assertAllPublished();
  }

  @ParameterizedTest
  @EnumSource
  void aKilledRunsLeftoversNeedNoHand(Store store) throws Exception {
    Scene scene = scene(store);
    CompletableFuture<Submitted> victim = new CompletableFuture<>();
    Tripwire wire = Tripwire.after(1, Shared.hbase(), scene.table, () -> victim.get().close());
    victim.complete(start(scene));
    victim.get().await();
    wire.assertTripped();
    assertThat(scene.leftovers()).isNotEmpty();

    scene.backfill(1, 2).exits(0);

    scene.assertAllPublished();
  }
}
