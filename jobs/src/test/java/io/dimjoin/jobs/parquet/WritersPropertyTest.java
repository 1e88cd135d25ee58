package io.dimjoin.jobs.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.testing.DuckDb;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The splice writer, the rewrite writer and a plain SQL join give the same rows. */
class WritersPropertyTest {
  private static final List<String> CODECS =
      List.of("uncompressed", "snappy", "gzip", "lz4", "lz4raw", "zstd");

  private static final List<String> COLUMNS =
      List.of(
          "int(h % 1000) as small",
          "h * 7919L as big",
          "if(h % 5 = 0, null, md5(string(h))) as text",
          "concat('城', h % 3) as few",
          "h / 7d as ratio",
          "h % 2 = 0 as flag",
          "cast(h % 9999 / 100 as decimal(6, 2)) as price",
          "cast(h as decimal(30, 4)) as total",
          "date_add(date'1500-01-01', int(h % 300000)) as born",
          "timestamp_seconds(h) as seen",
          "encode(string(h), 'utf-8') as raw",
          "if(h % 7 = 0, null, slice(array(h, null, 2L), 1, int(h % 4))) as list",
          "map(string(h % 4), named_struct('n', h, 'tags', array('a', null))) as nested",
          "if(h % 3 = 0, null, named_struct('x', if(h % 2 = 0, null, h), 'y', string(h))) as point",
          "string(null) as nothing");

  private static String table;

  @BeforeAll
  static void fillTheDimension() {
    table =
        TextRows.table(
            IntStream.range(0, 300)
                .mapToObj(
                    i ->
                        "u"
                            + i
                            + " city=c"
                            + i % 11
                            + " spend="
                            + i
                            + ".25 since=1400-01-1"
                            + i % 10
                            + " tag_a="
                            + i
                            + (i % 4 == 0 ? "" : " score=" + i))
                .toList());
    Shared.spark()
        .range(300)
        .selectExpr(
            "concat('u', id) as row_key",
            "concat('c', id % 11) as city",
            "if(id % 4 = 0, null, id) as score",
            "cast(id + 0.25 as decimal(8, 2)) as spend",
            "date_add(date'1400-01-10', int(id % 10)) as since",
            "map('tag_a', string(id)) as tags")
        .createOrReplaceTempView("whole_dimension");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 4, 5})
  void allThreeAgree(int seed) throws Exception {
    Random random = new Random(seed);
    Sandbox box = new Sandbox();
    List<String> columns = new ArrayList<>(COLUMNS);
    Collections.shuffle(columns, random);
    columns = new ArrayList<>(columns.subList(0, 4 + random.nextInt(COLUMNS.size() - 3)));
    columns.add(random.nextInt(columns.size()), "if(h % 17 = 0, null, concat('u', h % 400)) as k");
    columns.add("h");
    // A file of many row groups, a handful of small ones, and one with no rows.
    write(box, "00", 6_000, 1, columns, CODECS.get(seed), random);
    write(box, "01", 1 + random.nextInt(60), 7, columns, CODECS.get(seed), random);
    write(box, "02", 0, 1, columns, "snappy", random);
    box.job(
        """
        dimensions.d { table = %s, columns {
          city = "v:city"
          score { cell = "v:score", type = bigint }
          spend { cell = "v:spend", type = "decimal(8,2)" }
          since { cell = "v:since", type = date }
          tags = "v:tag_.*"
        } }
        joins = [{ dimension = d, key = k, select = [
          city, score, "coalesce(score, -1) + h %% 2 as mixed", spend, since, tags,
          "named_struct('c', city, 'l', array(score)) as pair"
        ] }]
        spark { "spark.sql.files.maxPartitionBytes" = 20000 }
        """
            .formatted(table));
    Dataset<Row> facts =
        box.spark.read().parquet(box.facts.resolve("app_id=1/day=20180303").toString());
    List<String> own = List.of(facts.drop("hour").columns());
    List<String> added = List.of("city", "score", "mixed", "spend", "since", "tags", "pair");
    facts
        .join(box.spark.table("whole_dimension"), functions.expr("k = row_key"), "left")
        .withColumn("mixed", functions.expr("coalesce(score, -1) + h % 2"))
        .withColumn("pair", functions.expr("named_struct('c', city, 'l', array(score))"))
        .createOrReplaceTempView("plain_join");
    String[] all = Stream.of(own, added).flatMap(List::stream).toArray(String[]::new);
    String[] compared = {"to_json(struct(" + String.join(", ", all) + "))", "int(hour)"};
    List<String> expected = TextRows.lines(box.spark.table("plain_join").selectExpr(compared));
    String duck =
        "select "
            + DuckDb.WHOLE_ROW
            + " from "
            + DuckDb.files(box.output + "/*/*/*/*.parquet")
            + " t";

    JobRun spliced = box.dimjoin("run", "--day", "20180303").exits(0);
    assertThat(spliced.writers()).containsExactly("splice");
    assertThat(box.result().drop("app_id", "day", "hour").columns()).containsExactly(all);
    assertThat(box.rows(compared)).isEqualTo(expected);
    try (Stream<Path> pieces = Files.list(box.output.resolve("app_id=1/day=20180303/hour=00"))) {
      assertThat(pieces).as("one source file, split across tasks").hasSizeGreaterThan(1);
    }
    // DuckDB has no Hadoop-framed LZ4.
    List<String> splicedInDuckDb = CODECS.get(seed).equals("lz4") ? null : DuckDb.lines(duck);

    JobRun rewritten =
        box.dimjoin("run", "--day", "20180303", "--set", "fact.where=h >= 0", "--accept-loss")
            .exits(0);
    assertThat(rewritten.writers()).containsExactly("rewrite");
    assertThat(box.rows(compared)).isEqualTo(expected);
    assertThat(rewritten.join(0).get("matched")).isEqualTo(spliced.join(0).get("matched"));
    List<String> rewrittenInDuckDb = DuckDb.lines(duck);
    if (splicedInDuckDb != null) {
      assertThat(rewrittenInDuckDb).hasSameSizeAs(expected).isEqualTo(splicedInDuckDb);
    }

    // Half of the rows, or so few that whole row groups and files are left out.
    String some = "h % " + (seed % 2 == 0 ? 2 : 150) + " = 0";
    List<String> kept =
        TextRows.lines(box.spark.table("plain_join").where(some).selectExpr(compared));
    box.dimjoin("run", "--day", "20180303", "--set", "fact.where=" + some, "--accept-loss")
        .exits(0);
    assertThat(box.rows(compared)).isNotEmpty().isEqualTo(kept);
    assertThat(DuckDb.lines(duck)).hasSameSizeAs(kept).isSubsetOf(rewrittenInDuckDb);

    String noMemory = "spark.\"spark.dimjoin.splice.max-size\"=0";
    JobRun split = box.dimjoin("run", "--day", "20180303", "--set", noMemory).exits(0);
    assertThat(split.writers()).contains("rewrite");
    assertThat(box.rows(compared)).isEqualTo(expected);
  }

  private static void write(
      Sandbox box,
      String hour,
      int rows,
      int files,
      List<String> columns,
      String codec,
      Random random) {
    SparkSession writer = SparkInternals.copy(box.spark);
    writer.conf().set("spark.sql.parquet.writeLegacyFormat", random.nextBoolean());
    writer.conf().set("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED");
    writer
        .conf()
        .set(
            "spark.sql.parquet.outputTimestampType",
            random.nextBoolean() ? "INT96" : "TIMESTAMP_MICROS");
    writer
        .range(0, rows, 1, files)
        .selectExpr("pmod(xxhash64(id, " + random.nextInt() + "), 1000000007) as h")
        .selectExpr(columns.toArray(String[]::new))
        .write()
        .option("compression", codec)
        .option("parquet.block.size", 8_000 + random.nextInt(20_000))
        .option("parquet.page.size", 512 + random.nextInt(4_000))
        .option("parquet.enable.dictionary", random.nextBoolean())
        .option("parquet.writer.version", random.nextBoolean() ? "v1" : "v2")
        .parquet(box.facts.resolve("app_id=1/day=20180303/hour=" + hour).toString());
  }
}
