package io.dimjoin.bench;

import static java.util.stream.Collectors.joining;
import static org.apache.commons.codec.digest.DigestUtils.md5Hex;

import io.dimjoin.bench.Contender.Platform;
import io.dimjoin.bench.Contender.Role;
import io.dimjoin.bench.HandWritten.Way;
import io.dimjoin.jobs.Dimjoin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;

/**
 * Shapes that dimjoin was not tuned on, each through the command line, the Java action and SQL.
 * DuckDB writes their facts. Their dimensions are about numbered users.
 */
public record OtherShapes(Scale scale) {
  static final String NUMBERED = "user_by_number";
  private static final String SALTED = "user_salted";
  private static final String MANY_CELLS = "user_profile";
  private static final long FIRST_USER = 1_000_000_000;
  private static final List<String> THREE = List.of("int_20", "city", "score");
  private static final List<String> THIRTY =
      IntStream.range(0, 30).mapToObj(i -> (i % 3 == 0 ? "points_" : "text_") + i).toList();

  private int users() {
    return scale.of(2_000_000);
  }

  /** The salted keys have to be sorted, so a table is only defined when it is asked for. */
  DimensionTable table(String name) {
    return switch (name) {
      case NUMBERED -> table(name, row -> Long.toString(FIRST_USER + row), THREE);
      case MANY_CELLS -> table(name, OtherShapes::uid, THIRTY);
      case SALTED -> {
        List<String> keys =
            IntStream.range(0, users())
                .mapToObj(OtherShapes::uid)
                .map(uid -> md5Hex(uid).substring(0, 4) + "_" + uid)
                .sorted()
                .toList();
        yield table(name, keys::get, THREE);
      }
      default -> throw new IllegalArgumentException("No table is called " + name);
    };
  }

  private DimensionTable table(String name, IntFunction<String> key, List<String> qualifiers) {
    SortedMap<String, IntFunction<String>> cells = new TreeMap<>();
    for (String cell : qualifiers) {
      int salt = 60 + cells.size();
      int choices = List.of(10, 300, 10_000, 1_000_000).get(cells.size() % 4);
      String prefix = Lookup.sqlType(cell).equals("bigint") ? "" : "value-";
      cells.put(cell, row -> prefix + Devices.random(row, salt).nextInt(choices));
    }
    return new DimensionTable(name, users(), 4, key, cells);
  }

  private static String uid(int user) {
    return "u" + (FIRST_USER + user);
  }

  List<Workload> workloads() {
    Facts hourly = new Events("users-hourly", this, 24, scale.of(6_000_000));
    Facts oneFile = new Events("users-one-file", this, 1, scale.of(12_000_000));
    String salted = "concat(substr(md5(uid), 1, 4), '_', uid)";
    return List.of(
        workload("shape-bigint", hourly, new Lookup(NUMBERED, "user_id", THREE, "left")),
        workload("shape-one-file", oneFile, new Lookup(SALTED, salted, THREE, "left")),
        workload("shape-30-columns", hourly, new Lookup(MANY_CELLS, "uid", THIRTY, "left")));
  }

  private static Workload workload(String name, Facts facts, Lookup lookup) {
    Task task = new Task(facts, List.of(lookup));
    Contender command = Contender.dimjoin(task);
    Contender action =
        new Contender(
            "dimjoin, Java action",
            Role.VARIANT,
            task,
            null,
            Platform.SPARK,
            OtherShapes.class.getName(),
            command.arguments());
    return Workload.of(
        name,
        command,
        action,
        Contender.handWritten("dimjoin, SQL", Way.DIMJOIN_SQL, task),
        Contender.handWritten("hand-written", Way.GETS, task),
        DuckDb.contender(Role.PEER, task));
  }

  /** The Java action. It takes the command line's arguments: {@code run JOB --day DAY}. */
  public static void main(String[] args) {
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      Dimjoin.on(spark).job(args[1]).day(args[3]).run();
    }
  }

  /**
   * One day that names every tenth user, some far more often than others. The last keys in 25 lie
   * past the dimension's end. A row group has a 24th of 6 million rows.
   */
  private record Events(String name, OtherShapes of, int hours, int rows) implements Facts {
    @Override
    public List<String> days() {
      return List.of("20180303");
    }

    @Override
    public void write(Path folder, Folders folders) throws IOException {
      String attributes =
          IntStream.rangeClosed(1, 8)
              .mapToObj(
                  i -> "'a' || hash(n, %d) %% %d as attribute_%1$d".formatted(i, 1 << (2 * i)))
              .collect(joining(", "));
      try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
          Statement statement = duckDb.createStatement()) {
        for (int hour = 0; hour < hours; hour++) {
          Path leaf = folder.resolve("app_id=6069/day=20180303/hour=%02d".formatted(hour));
          statement.execute(
              """
              copy (select %d + 10 * (%d * pow(hash(n) %% 1000003 / 1000003, 2))::bigint as user_id,
                           'u' || user_id as uid, n as event, %s
                    from range(%d, %d, %d) events(n))
              to %s (row_group_size %d)
              """
                  .formatted(
                      FIRST_USER,
                      of.users() / 10 * 25 / 24,
                      attributes,
                      hour,
                      rows,
                      hours,
                      DuckDb.quote(Files.createDirectories(leaf).resolve("part-0.parquet")),
                      of.scale().of(250_000)));
        }
      } catch (SQLException e) {
        throw new IOException("Cannot write " + folder, e);
      }
    }
  }
}
