package io.dimjoin.cluster;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.HBaseSettings;
import io.dimjoin.internal.hbase.LocalHBase;
import io.dimjoin.load.DimensionLoader;
import io.dimjoin.load.LoadedDimension;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.stream.IntStream;
import org.apache.hadoop.hbase.util.VersionInfo;

/** An HBase in a JVM of its own, which may be of another release than the tests' client. */
final class HBaseServer implements AutoCloseable {
  private final Child child;
  final String version;
  final String quorum;

  HBaseServer(String classPath, Map<String, String> settings)
      throws IOException, InterruptedException {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "@" + Shared.PROJECT.resolve("scripts/jvm.options").toAbsolutePath(),
                "-Xmx1g",
                HBaseServer.class.getName()));
    settings.forEach((name, value) -> command.addAll(List.of(name, value)));
    child = new Child("hbase-server", Map.of("CLASSPATH", classPath), command);
    MatchResult started = child.awaitText(child.folder.resolve("out"), "HBase (\\S+) at (\\S+)\\n");
    version = started.group(1);
    quorum = started.group(2);
  }

  @Override
  public void close() {
    child.close();
  }

  /** Takes pairs of a setting's name and its value, and serves until it is killed. */
  public static void main(String[] args) {
    Map<String, String> settings = new HashMap<>();
    for (int i = 0; i < args.length; i += 2) {
      settings.put(args[i], args[i + 1]);
    }
    try {
      LocalHBase hbase = LocalHBase.start(Path.of("hbase"), settings);
      for (String table : List.of("plain", "limited")) {
        hbase.createTable(table, "v");
        TextRows.put(
            hbase.connection(),
            table,
            IntStream.range(0, 1200).mapToObj(i -> "k%d name=n%<d".formatted(i)).toList());
      }
      System.out.println("HBase " + VersionInfo.getVersion() + " at " + hbase.quorum());
    } catch (Throwable e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  /** How many of its 1,200 keys a table gives. */
  static long rowsFound(HBaseSettings settings, Dimension dimension) {
    try (DimensionLoader loader = new DimensionLoader(Shared.spark(), settings);
        LoadedDimension rows =
            loader.load(dimension, IntStream.range(0, 1200).mapToObj(i -> "k" + i).toList())) {
      return rows.stats().rows();
    }
  }

  static Dimension names(String table) {
    return Dimension.of(table, DimensionColumn.of("name", "v:name"));
  }
}
