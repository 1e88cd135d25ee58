package io.dimjoin.bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;
import org.apache.hadoop.hbase.io.hfile.CacheConfig;
import org.apache.hadoop.hbase.io.hfile.HFileContextBuilder;
import org.apache.hadoop.hbase.regionserver.BloomType;
import org.apache.hadoop.hbase.regionserver.HStoreFile;
import org.apache.hadoop.hbase.regionserver.StoreFileWriter;
import org.apache.hadoop.hbase.tool.BulkLoadHFiles;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * A generated HBase table of text cells.
 *
 * @param key a row's key from its number; keys ascend
 * @param cells by qualifier, a cell's text from its row's number
 */
record DimensionTable(
    String name,
    int rows,
    int regions,
    IntFunction<String> key,
    SortedMap<String, IntFunction<String>> cells) {
  static final String DEVICE = "device";
  static final String DEVICE_TENTH = "device_tenth";
  static final String DEVICE_FILE = "device_file";
  static final String DEVICE_VERSIONS = "device_versions";
  static final String ACCOUNT = "account";
  static final String CHANNEL = "channel";
  static final int CHANNELS = 200;

  private static final byte[] FAMILY = Bytes.toBytes(Lookup.FAMILY);
  private static final long WRITTEN_AT = 1_514_764_800_000L;

  /** The cells of {@link #DEVICE_VERSIONS} that change, at 08:00 and 16:00 on the facts' day. */
  private static final List<String> CHANGING = Lookup.device(DEVICE, "left").cells();

  private static final List<Long> CHANGED_AT = List.of(1_520_064_000_000L, 1_520_092_800_000L);

  static DimensionTable named(String name, Scale scale) {
    Devices devices = Devices.at(scale);
    int accounts = scale.of(500_000);
    return switch (name) {
      case DEVICE, DEVICE_FILE, DEVICE_VERSIONS -> devices(name, devices, 1, accounts);
      case DEVICE_TENTH -> devices(DEVICE_TENTH, devices, 10, accounts);
      case Oversize.TABLE -> new Oversize(scale).table();
      case ACCOUNT ->
          new DimensionTable(
              ACCOUNT,
              accounts,
              4,
              DimensionTable::accountKey,
              new TreeMap<>(
                  Map.of(
                      "tier", row -> "tier-" + pick(row, 40, 5),
                      "points", row -> Integer.toString(pick(row, 41, 100_000)),
                      "email", row -> Devices.hex(row, 42, 12) + "@example.com")));
      case CHANNEL ->
          new DimensionTable(
              CHANNEL,
              CHANNELS,
              1,
              DimensionTable::channelKey,
              new TreeMap<>(Map.of("channel_name", row -> "store " + Devices.hex(row, 43, 6))));
      default -> new OtherShapes(scale).table(name);
    };
  }

  static String channelKey(int channel) {
    return "c" + (1000 + channel);
  }

  private static String accountKey(int account) {
    return "a" + (10_000_000 + account);
  }

  /** Every {@code stride}th device, with 20 cells that do not depend on the stride. */
  private static DimensionTable devices(String name, Devices devices, int stride, int accounts) {
    SortedMap<String, IntFunction<String>> cells = new TreeMap<>();
    cells.put("account_id", row -> accountKey(pick(row * stride, 10, accounts)));
    cells.put("city", row -> "city-" + pick(row * stride, 11, 300));
    cells.put("score", row -> Integer.toString(pick(row * stride, 12, 1_000_000)));
    for (int i = 4; i <= 20; i++) {
      int salt = 10 + i;
      cells.put("int_" + i, row -> Integer.toString(pick(row * stride, salt, 10_000)));
    }
    return new DimensionTable(
        name, devices.count() / stride, 4, row -> devices.key(row * stride), cells);
  }

  private static int pick(int row, int salt, int choices) {
    return Devices.random(row, salt).nextInt(choices);
  }

  /** When each version of a cell was written, oldest first. */
  List<Long> times(String cell) {
    return name.equals(DEVICE_VERSIONS) && CHANGING.contains(cell)
        ? Stream.concat(Stream.of(WRITTEN_AT), CHANGED_AT.stream()).toList()
        : List.of(WRITTEN_AT);
  }

  /** A later version takes its text from a later row. */
  String text(String cell, int row, int version) {
    return cells.get(cell).apply(row + version);
  }

  /** Makes the table, unless an earlier run finished doing so. */
  void load(Connection connection, Path folder) throws IOException {
    Path loaded = folder.resolve(name + ".loaded");
    if (Files.exists(loaded)) {
      return;
    }
    System.err.printf("Making the HBase table %s: %,d rows%n", name, rows);
    Path files = folder.resolve(name + ".hfiles");
    FileUtils.deleteDirectory(files.toFile());
    Configuration conf = connection.getConfiguration();
    IntStream.range(0, regions).parallel().forEach(region -> writeRegion(conf, files, region));
    create(connection);
    BulkLoadHFiles.create(conf)
        .bulkLoad(TableName.valueOf(name), new org.apache.hadoop.fs.Path(files.toUri()));
    FileUtils.deleteDirectory(files.toFile());
    Files.createFile(loaded);
  }

  private void create(Connection connection) throws IOException {
    TableName table = TableName.valueOf(name);
    byte[][] splits =
        IntStream.range(1, regions).mapToObj(i -> rowKey(firstRow(i))).toArray(byte[][]::new);
    try (Admin admin = connection.getAdmin()) {
      if (admin.tableExists(table)) {
        admin.disableTable(table);
        admin.deleteTable(table);
      }
      admin.createTable(
          TableDescriptorBuilder.newBuilder(table)
              // Either would take a core in the middle of somebody's run.
              .setSplitEnabled(false)
              .setCompactionEnabled(false)
              .setColumnFamily(
                  ColumnFamilyDescriptorBuilder.newBuilder(FAMILY)
                      .setMaxVersions(times(CHANGING.get(0)).size())
                      .setDataBlockEncoding(DataBlockEncoding.FAST_DIFF)
                      .build())
              .build(),
          splits.length == 0 ? null : splits);
    }
  }

  private void writeRegion(Configuration conf, Path files, int region) {

    try {
      StoreFileWriter writer =
          new StoreFileWriter.Builder(conf, CacheConfig.DISABLED, FileSystem.getLocal(conf))
              .withOutputDir(new org.apache.hadoop.fs.Path(files.resolve(Lookup.FAMILY).toUri()))
              .withBloomType(BloomType.ROW)
              .withFileContext(
                  new HFileContextBuilder()
                      .withDataBlockEncoding(DataBlockEncoding.FAST_DIFF)
                      .build())
              .build();
      for (int row = firstRow(region); row < firstRow(region + 1); row++) {
        byte[] rowKey = rowKey(row);
        for (String cell : cells.keySet()) {
          List<Long> times = times(cell);
          for (int version = times.size() - 1; version >= 0; version--) {
            byte[] value = Bytes.toBytes(text(cell, row, version));
            writer.append(
                new KeyValue(rowKey, FAMILY, Bytes.toBytes(cell), times.get(version), value));
          }
        }
      }
      writer.appendFileInfo(HStoreFile.BULKLOAD_TIME_KEY, Bytes.toBytes(WRITTEN_AT));
      writer.appendTrackedTimestampsToMetadata();
      writer.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  byte[] rowKey(int row) {
    return Bytes.toBytes(key.apply(row));
  }

  private int firstRow(int region) {
    return (int) ((long) rows * region / regions);
  }
}
