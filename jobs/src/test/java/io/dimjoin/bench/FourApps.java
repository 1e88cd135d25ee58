package io.dimjoin.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The files of a table of one app, under four apps, by hard links. */
record FourApps(Facts source) implements Facts {
  @Override
  public String name() {
    return source.name() + "-x4";
  }

  @Override
  public List<String> days() {
    return source.days();
  }

  @Override
  public void write(Path folder, Folders folders) throws IOException {
    Path origin = source.prepare(folders);
    try (Stream<Path> paths = Files.walk(origin)) {
      for (Path file : paths.filter(Files::isRegularFile).toList()) {
        for (int app = 1; app <= 4; app++) {
          Path link =
              folder.resolve("app_id=" + app).resolve(origin.relativize(file).subpath(1, 4));
          Files.createDirectories(link.getParent());
          Files.createLink(link, file);
        }
      }
    }
  }
}
