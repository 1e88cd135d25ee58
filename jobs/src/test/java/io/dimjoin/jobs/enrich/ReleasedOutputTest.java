package io.dimjoin.jobs.enrich;

import static io.dimjoin.jobs.enrich.Scene.unit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * What release 0.1.0 stored still opens. It published 1 to 3 March, each with two hours of 100
 * rows, and then hour 01 of 2 March again, which removed that day's record. A backfill to 4 March
 * was refused on that day for a bad cell, and is unfinished.
 */
class ReleasedOutputTest {
  private static final Path STORED =
      Shared.PROJECT.resolve("jobs/src/test/resources/release-0.1.0");

  /** Fingerprints hold the facts' paths, so a mount gives the folder the name that it had. */
  private static final Path MOUNTED = Shared.folder("released");

  private final Sandbox box = new Sandbox();

  @BeforeAll
  static void makeTheDimension() throws IOException {
    Shared.spark()
        .sparkContext()
        .hadoopConfiguration()
        .set("fs.viewfs.mounttable.released.link./warehouse", MOUNTED.toUri().toString());
    Shared.hbase().createTable("released_users", "v");
    TextRows.put(
        "released_users",
        IntStream.range(0, 201).mapToObj(u -> "u%d city=c%d age=%d".formatted(u, u, u)).toList());
  }

  @BeforeEach
  void copyTheFiles() throws IOException {
    FileUtils.cleanDirectory(MOUNTED.toFile());
    FileUtils.copyDirectory(STORED.toFile(), MOUNTED.toFile());
    try (Stream<Path> files = Files.walk(MOUNTED.resolve("facts"))) {
      for (Path file : files.toList()) {
        Files.setLastModifiedTime(file, FileTime.fromMillis(1_520_000_000_000L));
      }
    }
    Files.writeString(
        box.jobFile,
        Files.readString(STORED.resolve("job.conf"))
            + "hbase.quorum = \"%s\"".formatted(Shared.hbase().quorum()));
  }

  private List<String> rows() {
    return TextRows.lines(Sandbox.read(MOUNTED.resolve("output").toString()));
  }

  @Test
  void itsUnitsAreDoneAndNothingIsRedone() {
    List<String> before = rows();

    assertThat(box.dimjoin("status", "--from=20180301", "--to=20180303").exits(0).out())
        .contains("1 done", "2 stale", "3 done");
    for (String day : List.of("20180301", "20180303")) {
      assertThat(box.dimjoin("run", "--day=" + day, "--only-changed").exits(0).states().values())
          .containsOnly("skipped");
    }
    assertThat(
            box.dimjoin("run", "--day=20180302", "--partition=hour=01", "--only-changed")
                .exits(0)
                .states()
                .values())
        .containsOnly("skipped");
    assertThat(
            box.dimjoin("backfill", "--from=20180303", "--to=20180304", "--resume")
                .exits(0)
                .states())
        .containsExactly(entry(unit(1, 3), "skipped"), entry(unit(1, 4), "published"));

    assertThat(before).hasSize(600);
    assertThat(rows()).containsAll(before).hasSize(601);
  }

  @Test
  void itsUnitsGainColumnsAndStayDone() {
    String more = "--set=joins.users.select=[city, age, \"age + 1 as older\"]";
    Dataset<Row> before = Sandbox.read(MOUNTED.resolve("output").toString());
    List<String> expected =
        TextRows.lines(before.selectExpr("uid", "day", "hour", "city", "age", "age + 1"));

    box.dimjoin("backfill", "--from=20180301", "--to=20180303", "--add-columns", more).exits(0);

    Dataset<Row> after = Sandbox.read(MOUNTED.resolve("output").toString());
    assertThat(TextRows.lines(after.select("uid", "day", "hour", "city", "age", "older")))
        .isEqualTo(expected);
    assertThat(box.dimjoin("status", "--from=20180301", "--to=20180303", more).exits(0).out())
        .contains("1 done", "2 stale", "3 done");
  }

  @Test
  void itsFilesAreOursWithOrWithoutARecord() {
    List<String> before = rows();

    box.dimjoin("backfill", "--from=20180301", "--to=20180303").exits(0);

    assertThat(rows()).isEqualTo(before);
  }

  @Test
  void itsRowsAndColumnsAreProtectedAndItsLostFilesAreNoticed() throws IOException {
    FileUtils.deleteDirectory(MOUNTED.resolve("facts/" + unit(1, 2) + "/hour=00").toFile());
    FileUtils.deleteDirectory(MOUNTED.resolve("output/" + unit(1, 3) + "/hour=01").toFile());

    assertThat(box.dimjoin("run", "--day=20180302").exits(5).err())
        .contains("rows fell from 200 to 100");
    assertThat(
            box.dimjoin("run", "--day=20180301", "--set=joins.users.select=[city]").exits(5).err())
        .contains("column 'age'");
    assertThat(box.dimjoin("status", "--from=20180303", "--to=20180303").out()).contains("3 stale");
  }

  @Test
  void itsReportsStayAndTodaysHaveAllTheirFields() throws IOException {
    JsonNode today = box.dimjoin("run", "--day=20180301").exits(0).report();

    try (Stream<Path> reports = Files.list(STORED.resolve("output/_dimjoin/reports"))) {
      Path first = reports.sorted().findFirst().orElseThrow();
      assertThat(MOUNTED.resolve(STORED.relativize(first))).hasSameBinaryContentAs(first);
      JsonNode stored = new ObjectMapper().readTree(first.toFile());
      assertThat(today.get("version")).isEqualTo(stored.get("version"));
      for (String object : List.of("", "/units/0", "/joins/0")) {
        assertThat(today.at(object).fieldNames())
            .toIterable()
            .containsAll(() -> stored.at(object).fieldNames());
      }
    }
  }
}
