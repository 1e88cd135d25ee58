package io.dimjoin.jobs.parquet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.testing.DuckDb;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Files from Impala, parquet-cpp, old parquet-mr and old Spark come out enriched and unharmed. */
@Tag("corpus")
class ForeignFilesTest {
  private static final Set<String> UNREADABLE_IN_DUCKDB = Set.of("hadoop_lz4_compressed.parquet");

  private static final String VECTORIZED = "spark.sql.parquet.enableVectorizedReader";

  private static String table;

  @BeforeAll
  static void fillTheDimension() {
    table = TextRows.table("u0 city=Harbin", "u1 city=Chengdu");
  }

  static List<String> files() throws IOException {
    Path root = Shared.corpus().resolve("parquet");
    try (Stream<Path> files = Files.walk(root)) {
      List<String> names =
          files
              .map(file -> root.relativize(file).toString())
              .filter(name -> name.endsWith(".parquet"))
              .sorted()
              .toList();
      assertThat(names).hasSize(41);
      return names;
    }
  }

  @ParameterizedTest
  @MethodSource("files")
  void ownColumnsReadAsBefore(String name) throws IOException, SQLException {
    Path source = Shared.corpus().resolve("parquet").resolve(name);
    Sandbox box = new Sandbox();
    Path hour = Files.createDirectories(box.facts.resolve("app_id=1/day=20180303/hour=00"));
    Files.copy(source, hour.resolve("part-0"));
    Dataset<Row> before = read(source);
    String first = "`" + before.columns()[0] + "`";
    // The key comes from the row itself, so a row set beside another's columns would show.
    String key = "concat('u', pmod(crc32(to_json(struct(" + first + " as c))), 2))";
    box.job(
        """
        dimensions.d { table = %s, columns { place = "v:city" } }
        joins = [{ dimension = d, key = "%s", select = [place] }]
        """
            .formatted(table, key));

    box.dimjoin("run", "--day", "20180303").exits(0);

    Path written = box.output.resolve("app_id=1/day=20180303/hour=00");
    assertSameTypes(written, source);
    Dataset<Row> expected =
        before.selectExpr("*", "if(" + key + " = 'u0', 'Harbin', 'Chengdu') as place");
    assertThat(read(written).schema().catalogString()).isEqualTo(expected.schema().catalogString());
    assertThat(json(read(written))).isNotEmpty().isEqualTo(json(expected));
    String inDuckDb = "select " + DuckDb.WHOLE_ROW + " from (select * %s from %s) t";
    if (UNREADABLE_IN_DUCKDB.contains(source.getFileName().toString())) {
      assertThatThrownBy(() -> DuckDb.lines(inDuckDb.formatted("", DuckDb.files(source))))
          .isInstanceOf(SQLException.class);
    } else {
      assertThat(
              DuckDb.lines(
                  inDuckDb.formatted("exclude (place)", DuckDb.files(written + "/*.parquet"))))
          .isEqualTo(DuckDb.lines(inDuckDb.formatted("", DuckDb.files(source))));
    }

    String where = "fact.where=" + key + " = 'u0'";
    box.dimjoin("run", "--day", "20180303", "--set", where, "--accept-loss").exits(0);
    List<String> kept = json(expected.where("place = 'Harbin'"));
    assertThat(Files.exists(written) ? json(read(written)) : List.<String>of()).isEqualTo(kept);
    if (!kept.isEmpty()) {
      assertSameTypes(written, source);
    }
  }

  private static void assertSameTypes(Path written, Path source) throws IOException {
    assertThat(TestFiles.dataFiles(written)).isNotEmpty();
    for (Path file : TestFiles.dataFiles(written)) {
      assertThat(TestFiles.typesBefore("place", file))
          .isEqualTo(TestFiles.typesBefore("place", source));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"v2_4_5", "v2_4_6", "v3_2_0"})
  void ancientDatesSurviveBeingEncodedAgain(String version) throws IOException {
    Sandbox box = new Sandbox();
    Path hour = Files.createDirectories(box.facts.resolve("app_id=1/day=20180303/hour=00"));
    Files.copy(
        Shared.corpus()
            .resolve("parquet/spark-test-data/before_1582_date_" + version + ".snappy.parquet"),
        hour.resolve("part-0"));
    box.job(
        """
        dimensions.d { table = %s, columns { place = "v:city" } }
        joins = [{ dimension = d, key = "concat('u', day(plain) %% 2)", select = ["date'1002-02-02' as added"] }]
        """
            .formatted(table));

    box.dimjoin("run", "--day", "20180303").exits(0);

    assertThat(box.rows("string(dict)", "string(added)"))
        .hasSize(8)
        .containsOnly("1001-01-01|1002-02-02");
  }

  /** Spark 2.4.5 left no mark of its calendar, so a reader has to name it. */
  private static Dataset<Row> read(Path path) {
    SparkSession reader = SparkInternals.copy(Shared.spark());
    reader.conf().set(VECTORIZED, false);
    return reader
        .read()
        .option("datetimeRebaseMode", "LEGACY")
        .option("int96RebaseMode", "LEGACY")
        .parquet(path.toString());
  }

  private static List<String> json(Dataset<Row> rows) {
    return TextRows.lines(rows.selectExpr("to_json(struct(*))"));
  }
}
