package io.dimjoin.bench;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Keeps the disk from favouring whoever runs second. */
final class PageCache {
  private PageCache() {}

  static void fill(Path folder) throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path file : paths.filter(Files::isRegularFile).toList()) {
        Files.copy(file, OutputStream.nullOutputStream());
      }
    }
  }

  /** Writes out what earlier steps left in memory, so that it costs the next one nothing. */
  static void flush() throws IOException {
    new ProcessBuilder("sync").inheritIO().start().onExit().join();
  }
}
