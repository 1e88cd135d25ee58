package io.dimjoin.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The first days of another table as one day, by hard links to its files. */
record LinkedFacts(String name, Facts source, int dayCount) implements Facts {
  @Override
  public List<String> days() {
    return source.days().subList(0, 1);
  }

  @Override
  public void write(Path folder, Folders folders) throws IOException {
    Path origin = source.prepare(folders);
    try (Stream<Path> paths = Files.walk(origin)) {
      for (Path file : paths.filter(Files::isRegularFile).toList()) {
        Path relative = origin.relativize(file);
        String day = relative.getName(1).toString().substring("day=".length());
        if (source.days().indexOf(day) < dayCount) {
          Path link =
              folder
                  .resolve(relative.getName(0))
                  .resolve("day=" + days().get(0))
                  .resolve(relative.subpath(2, 4));
          Files.createDirectories(link.getParent());
          Files.createLink(link, file);
        }
      }
    }
  }
}
