package io.dimjoin.bench;

import static org.apache.commons.codec.digest.DigestUtils.md5Hex;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.duckdb.DuckDBAppender;
import org.duckdb.DuckDBConnection;

/**
 * Joins whose found rows are far too large for dimjoin's heap. They have no rival: DuckDB writes
 * the facts, and works out what the output must be from the rule that makes the cells.
 */
record Oversize(Scale scale) {
  static final String TABLE = "bulky";
  private static final int DIGESTS_IN_TEXT = 62;

  /** A different 2 kB for each key, which neither a dictionary nor a codec's window can shrink. */
  private static final String PROFILE =
      """
      select key, key || text as profile from dimension join
        (select head, string_agg(md5(head || part), '' order by part) as text
         from (select printf('%%03x', range) as head from range(4096)), range(%d) parts(part)
         group by head) on head = left(md5(key), 3)
      """
          .formatted(DIGESTS_IN_TEXT);

  private int rows() {
    return scale.of(1_500_000);
  }

  DimensionTable table() {
    Devices devices = Devices.at(scale);
    Map<String, String> texts = new ConcurrentHashMap<>();
    return new DimensionTable(
        TABLE,
        rows(),
        4,
        devices::key,
        new TreeMap<>(
            Map.of(
                "label",
                row -> md5Hex(devices.key(row)),
                "profile",
                row -> {
                  String key = devices.key(row);
                  return key + texts.computeIfAbsent(md5Hex(key).substring(0, 3), Oversize::text);
                })));
  }

  private static String text(String head) {
    return IntStream.range(0, DIGESTS_IN_TEXT)
        .mapToObj(part -> md5Hex(head + part))
        .collect(Collectors.joining());
  }

  /** Each row once, and some misses. Row groups of the second file are too large to splice. */
  Workload largeRows() {
    Facts facts =
        new OneHour("large-rows", this, rows() + rows() / 25, "n", List.of(20_000, 100_000_000));
    return workload(facts, "profile", PROFILE);
  }

  /** Every other fact row has the first key; the rest go through all the others. */
  Workload hotKey() {
    String device = "if(n % 2 = 0, 0, n // 2 % " + (rows() + rows() / 25) + ")";
    Facts facts = new OneHour("hot-key", this, scale.of(12_000_000), device, List.of(2_000_000));
    return workload(facts, "label", "select key, md5(key) as label from dimension");
  }

  private Workload workload(Facts facts, String cell, String cells) {
    Task task = new Task(facts, List.of(new Lookup(TABLE, "tmp_id", List.of(cell), "left")));
    Contender usual = Contender.dimjoin(task);
    Contender small =
        new Contender(
            "dimjoin, 1 GB heap", usual.role(), task, "1g", usual.mainClass(), usual.arguments());
    return new Workload(
        facts.name(),
        List.of(small),
        (table, ownTask, folders) -> {
          addDimension(table.duckDb());
          return table.checksumOf(
              "select tmp_id, event, %s, app_id, day, hour from source left join (%s) on tmp_id = key"
                  .formatted(cell, cells));
        });
  }

  private void addDimension(Connection duckDb) throws SQLException {
    Devices devices = Devices.at(scale);
    try (Statement statement = duckDb.createStatement()) {
      statement.execute("create table dimension(device integer, key text)");
    }
    try (DuckDBAppender appender = ((DuckDBConnection) duckDb).createAppender("dimension")) {
      for (int device = 0; device < rows(); device++) {
        appender.beginRow().append(device).append(devices.key(device)).endRow();
      }
    }
  }

  /**
   * Facts in a single hourly partition, in random order.
   *
   * @param device SQL for the device of row {@code n}; one past the dimension's end is a miss
   * @param rowGroups for each file, the rows in a row group
   */
  private record OneHour(String name, Oversize of, int rows, String device, List<Integer> rowGroups)
      implements Facts {
    @Override
    public List<String> days() {
      return List.of("20180303");
    }

    @Override
    public void write(Path folder, Folders folders) throws IOException {
      Path hour = Files.createDirectories(folder.resolve("app_id=6069/day=20180303/hour=00"));
      try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
          Statement statement = duckDb.createStatement()) {
        of.addDimension(duckDb);
        for (int file = 0; file < rowGroups.size(); file++) {
          statement.execute(
              """
              copy (select coalesce(key, md5(wanted::text)) as tmp_id, n as event
                    from (select n, %s as wanted from range(%s, %s, %s) events(n))
                    left join dimension on device = wanted order by hash(n))
              to %s (row_group_size %s)
              """
                  .formatted(
                      device,
                      file,
                      rows,
                      rowGroups.size(),
                      DuckDb.quote(hour.resolve("part-" + file + ".parquet")),
                      rowGroups.get(file)));
        }
      } catch (SQLException e) {
        throw new IOException("Cannot write " + folder, e);
      }
    }
  }
}
