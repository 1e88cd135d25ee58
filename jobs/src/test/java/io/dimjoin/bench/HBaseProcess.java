package io.dimjoin.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimjoin.internal.hbase.LocalHBase;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.filter.MultiRowRangeFilter;
import org.apache.hadoop.hbase.filter.MultiRowRangeFilter.RowRange;
import org.apache.hadoop.hbase.util.Bytes;

/** HBase in a JVM of its own, with its tables made and warm. It stops when its input ends. */
final class HBaseProcess implements AutoCloseable {
  private static final int WARM_BATCHES = 40;
  private static final int BATCH = 1000;

  private final Process process;
  private final String quorum;

  private HBaseProcess(Process process, String quorum) {
    this.process = process;
    this.quorum = quorum;
  }

  static HBaseProcess start(Folders folders, Scale scale, Set<String> tables) throws IOException {
    List<String> arguments =
        new ArrayList<>(
            List.of(
                "-Xmx3g",
                "-cp",
                System.getProperty("java.class.path"),
                HBaseProcess.class.getName(),
                folders.hbase().toString(),
                Double.toString(scale.factor())));
    arguments.addAll(tables);
    // After a kill it still names the last master, which the next would wait for in vain.
    FileUtils.deleteDirectory(folders.hbase().resolve("zookeeper").toFile());
    Path log = folders.log("hbase");
    Process process =
        Launcher.java(arguments, log).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    String quorum = process.inputReader(UTF_8).readLine();
    if (quorum == null || !quorum.matches("[\\d.]+:\\d+")) {
      process.destroyForcibly();
      throw new IOException("HBase did not start: see " + log);
    }
    return new HBaseProcess(process, quorum);
  }

  String quorum() {
    return quorum;
  }

  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    process.onExit().join();
  }

  /** Takes the folder, the scale and the tables' names; prints the quorum once it is ready. */
  public static void main(String[] args) {
    Path folder = Path.of(args[0]);
    List<String> wanted = List.of(args).subList(2, args.length);
    int exitCode = 0;
    try (LocalHBase hbase = LocalHBase.start(Files.createDirectories(folder))) {
      for (String name : wanted) {
        DimensionTable table = DimensionTable.named(name, new Scale(Double.parseDouble(args[1])));
        table.load(hbase.connection(), folder);
        PageCache.fill(folder.resolve("root/data/default").resolve(name));
        try (Table handle = hbase.connection().getTable(TableName.valueOf(name))) {
          warm(handle, table);
        }
      }
      System.out.println(hbase.quorum());
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (IOException | RuntimeException e) {
      System.err.println("HBase failed: " + e);
      exitCode = 1;
    }
    System.exit(exitCode);
  }

  /** Has the server compile each way of reading, and leaves its block cache without data. */
  private static void warm(Table handle, DimensionTable table) throws IOException {
    byte[] family = Bytes.toBytes(Lookup.FAMILY);
    List<byte[]> qualifiers =
        List.of(Bytes.toBytes(table.cells().firstKey()), Bytes.toBytes(table.cells().lastKey()));
    int batchRows = Math.max(1, table.rows() / WARM_BATCHES);
    for (int first = 0; first + batchRows <= table.rows(); first += batchRows) {
      List<Get> gets = new ArrayList<>();
      List<RowRange> ranges = new ArrayList<>();
      for (int row = first; row < first + batchRows && gets.size() < BATCH; row += 25) {
        Get get = new Get(table.rowKey(row)).setCacheBlocks(false);
        qualifiers.forEach(qualifier -> get.addColumn(family, qualifier));
        gets.add(get);
        ranges.add(new RowRange(get.getRow(), true, get.getRow(), true));
      }
      for (Result result : handle.get(gets)) {
        if (result.isEmpty()) {
          throw new IOException(table.name() + " lacks rows: delete the benchmark's folder");
        }
      }
      Scan scan = new Scan().withStartRow(table.rowKey(first)).setCacheBlocks(false);
      qualifiers.forEach(qualifier -> scan.addColumn(family, qualifier));
      drain(handle, new Scan(scan).setLimit(Math.min(batchRows, 5 * BATCH)));
      drain(handle, scan.setFilter(new MultiRowRangeFilter(ranges)).setLimit(ranges.size()));
    }
  }

  private static void drain(Table handle, Scan scan) throws IOException {
    try (ResultScanner rows = handle.getScanner(scan)) {
      rows.forEach(row -> {});
    }
  }
}
