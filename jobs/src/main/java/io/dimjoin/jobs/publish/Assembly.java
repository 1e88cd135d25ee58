package io.dimjoin.jobs.publish;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.hadoop.fs.Path;

/** Builds units' directories, out of readers' sight, from the files that tasks wrote. */
final class Assembly {
  private static final int REMOTE_THREADS = 8;

  private final Storage storage;
  private final List<Storage.Action> preparations = new ArrayList<>();
  private final List<Storage.Action> moves = new ArrayList<>();

  Assembly(Storage storage) {
    this.storage = storage;
  }

  void add(StagedUnit unit, Path directory) {
    Path record = new Path(directory, Layout.UNIT_RECORD);
    preparations.add(() -> storage.write(record, StoredJson.bytes(unit.record())));
    preparations.add(() -> storage.write(new Path(directory, Layout.SUCCESS), new byte[0]));
    Set<Path> made = new HashSet<>(Set.of(directory));
    unit.files()
        .forEach(
            (file, relative) -> {
              Path target = Layout.child(directory, relative);
              Path parent = target.getParent();
              if (made.add(parent)) {
                preparations.add(() -> storage.makeDirectory(parent));
              }
              moves.add(() -> storage.move(file, target));
            });
  }

  void build() throws IOException {
    runAll(preparations);
    runAll(moves);
  }

  /** A remote call is mostly waiting. Nothing is still running when this returns or throws. */
  private void runAll(List<Storage.Action> actions) throws IOException {
    if (storage.isLocal()) {
      for (Storage.Action action : actions) {
        action.run();
      }
      return;
    }
    ExecutorService threads = Executors.newFixedThreadPool(REMOTE_THREADS);
    AtomicBoolean failed = new AtomicBoolean();
    try {
      CompletableFuture.allOf(
              actions.stream()
                  .map(action -> CompletableFuture.runAsync(() -> run(action, failed), threads))
                  .toArray(CompletableFuture<?>[]::new))
          .join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof UncheckedIOException failure) {
        throw failure.getCause();
      }
      throw e;
    } finally {
      threads.shutdown();
    }
  }

  private static void run(Storage.Action action, AtomicBoolean failed) {
    try {
      if (!failed.get()) {
        action.run();
      }
    } catch (IOException e) {
      failed.set(true);
      throw new UncheckedIOException(e);
    }
  }
}
