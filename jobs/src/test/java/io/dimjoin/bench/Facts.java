package io.dimjoin.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.io.FileUtils;

/** A fact table, partitioned by {@code app_id}, {@code day} and {@code hour}. */
interface Facts {
  String name();

  /** In order, as {@code yyyyMMdd}. */
  List<String> days();

  void write(Path folder, Folders folders) throws IOException;

  /** The table's folder, written first unless an earlier run finished doing so. */
  default Path prepare(Folders folders) throws IOException {
    Path folder = folders.facts(name());
    if (!Files.exists(folder)) {
      System.err.println("Making the fact table " + name());
      Path draft = folders.facts(name() + ".draft");
      FileUtils.deleteDirectory(draft.toFile());
      write(draft, folders);
      Files.move(draft, folder);
    }
    return folder;
  }
}
