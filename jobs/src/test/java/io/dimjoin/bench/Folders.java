package io.dimjoin.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Where the benchmark keeps things. */
record Folders(Path root, Scale scale) {
  static final Path PROJECT = Path.of(System.getProperty("project.root"));
  static final Path TARGET = PROJECT.resolve("jobs/target");

  /** Each scale has data and results of its own. */
  static Folders create(Scale scale) throws IOException {
    String chosen = System.getenv("DIMJOIN_BENCH_DIR");
    Path base = chosen == null ? TARGET.resolve("bench") : Path.of(chosen).toAbsolutePath();
    Path root = scale.factor() == 1 ? base : base.resolve("scale-" + scale.factor());
    Files.createDirectories(root.resolve("logs"));
    return new Folders(root, scale);
  }

  Path hbase() {
    return root.resolve("hbase");
  }

  Path facts(String table) {
    return root.resolve("facts").resolve(table);
  }

  /** The Parquet file that stands for a join's HBase table. */
  Path dimension(Lookup lookup) {
    String cells = Integer.toHexString(lookup.cells().hashCode());
    return root.resolve("dimensions").resolve(lookup.table() + "-" + cells + ".parquet");
  }

  /** The working directory of one process, emptied before each. */
  Path run() {
    return root.resolve("run");
  }

  Path log(String name) {
    return root.resolve("logs").resolve(name.replaceAll("\\W+", "-") + ".log");
  }

  Path results() {
    return root.resolve("results.jsonl");
  }
}
