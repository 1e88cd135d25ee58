package io.dimjoin.jobs.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlanInfo;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a job's SQL means, and what a run says and stores when it fails. */
class JobSqlTest {
  private static final String TABLE = TextRows.table("u1 city=Harbin", "u2 city=Xian");

  /** Stands for a secret: it is long, and every environment has it. */
  private static final String SECRET = System.getenv("PATH");

  private final Sandbox box = new Sandbox();

  @BeforeEach
  void addFacts() {
    box.addFacts(
        "app_id=1/day=20180303/hour=01",
        "select * from values ('u1', '1'), ('u2', '2'), ('u3', 'private') t(id, n)");
  }

  /** The settings start on line 5. */
  private void job(String settings) {
    box.job("dimensions.d { table = %s, columns.city = \"v:city\" }\n".formatted(TABLE) + settings);
  }

  private JobRun run() {
    return box.dimjoin("run", "--day=20180303");
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      quoteCharacter = '~',
      textBlock =
          """
          fact.where = "int(n) > 0"                                                  => int(n) > 0
          joins = [{ dimension = d, key = "cast(n as bigint)" }]                     => cast(n as bigint)
          joins = [{ dimension = d, key = id, select = ["int(n) as a"] }]            => int(n) as a
          joins = [{ dimension = d, key = id, select = ["int(n) * int(n) as a"] }]   => int(n) * int(n) as a
          joins = [{ dimension = d, key = "if(n < 'a', id, raise_error(n))" }]       => raise_error(n)
          joins = [{ dimension = d, key = "transform(array(n), x -> int(x))[0]" }]   => int(x)
          """)
  void namesTheExpressionThatFailedAndStoresNoValue(String setting, String sql) throws IOException {
    job("joins = [{ dimension = d, key = id }]\n" + setting);

    JobRun run = run().exits(5);

    assertThat(run.err()).contains("job.conf:6: ", sql, "private");
    assertThat(run.report().get("message").asText()).contains("job.conf:6: ", sql);
    assertThat(stored() + run.report() + run.out()).doesNotContain("private");
  }

  @Test
  void onlyTheJobFileSaysWhatItsSqlMeans() {
    Map<String, String> outside =
        Map.of("spark.sql.ansi.enabled", "true", "spark.sql.parser.escapedStringLiterals", "true");
    job(
        """
        spark.sql.ansi.enabled = false
        joins = [{ dimension = d, key = id, select = ["cast(n as int) as a", "length('\\\\n') as b"] }]
        """);
    SparkSession.setActiveSession(box.spark);
    outside.forEach(box.spark.conf()::set);
    try {
      run().exits(0);
    } finally {
      outside.keySet().forEach(box.spark.conf()::unset);
    }

    assertThat(box.rows("a", "b")).containsExactly("1|1", "2|1", "null|1");
    assertThat(SparkSession.active()).isSameAs(box.spark);
  }

  @Test
  void aRowThatALaterJoinDropsFailsNoExpression() {
    job(
        """
        spark.sql.ansi.enabled = true
        joins = [
          { dimension = d, key = id, select = ["int(n) as a", "upper(id) as big"] }
          { dimension = d, as = known, type = inner, key = "lower(big)", select = ["a + 1 as b"] }
        ]
        """);

    run().exits(0);

    assertThat(box.rows("a", "big", "b")).containsExactly("1|U1|2", "2|U2|3");
  }

  @Test
  void whereStopsAtItsFirstFalseCondition() {
    job(
        """
        spark.sql.ansi.enabled = true
        fact.where = "n <> 'private' and int(n) > 1 and int(n) < 5"
        joins = [{ dimension = d, key = id, select = [city] }]
        """);

    run().exits(0);

    assertThat(box.rows("id", "city")).containsExactly("u2|Xian");
  }

  @Test
  void aRunHasOneClock() {
    box.addFacts("app_id=1/day=20180304/hour=01", "select 'u1' id, '1' n, 1 more");
    box.addFacts("app_id=1/day=20180304/hour=02", "select 'u2' id, '2' n");
    job(
        """
        time-zone = UTC
        joins = [{ dimension = d, key = id, select = [
          "now() as a", "cast('now' as timestamp) as b", "timestamp ' NOW' as c"
          "to_timestamp('now') as e", "timestamp(localtimestamp()) as f"
          "current_date as g", "date 'yesterday' + 1 as h"
        ] }]
        """);
    Instant before = Instant.now();

    box.dimjoin("backfill", "--from=20180303", "--to=20180304").exits(0);

    var rows = box.result().selectExpr("explode(array(a, b, c, e, f))").distinct().collectAsList();
    assertThat(rows).hasSize(1);
    Instant clock = rows.get(0).getTimestamp(0).toInstant();
    assertThat(clock).isBetween(before, Instant.now());
    LocalDate day = LocalDate.ofInstant(clock, ZoneOffset.UTC);
    assertThat(box.rows("string(g)", "string(h)")).containsOnly(day + "|" + day);
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      quoteCharacter = '~',
      textBlock =
          """
          joins = [{ dimension = d, key = "concat('"${PATH}"', id" }]                       => 2
          joins = [{ dimension = d, key = "sha1(nothing('"${PATH}"', id))" }]               => 2
          joins = [{ dimension = d, key = "int(concat('"${vars.salt}"', id))" }]            => 5
          joins = [{ dimension = d, key = "int(concat('${env:PATH}', id))" }]               => 5
          joins = [{ dimension = d, key = id, select = ["md5(concat('"${PATH}"', city)) as a"] }] => 0
          """)
  void masksValuesFromTheEnvironment(String joins, int exitCode)
      throws IOException, TimeoutException {
    job((joins.contains("vars") ? "vars.salt = ${?PATH}\n" : "") + joins);
    List<String> plans = new CopyOnWriteArrayList<>();
    SparkListener listener =
        new SparkListener() {
          @Override
          public void onOtherEvent(SparkListenerEvent event) {
            if (event instanceof SparkListenerSQLExecutionStart start) {
              plans.add(start.physicalPlanDescription() + operators(start.sparkPlanInfo()));
            }
          }
        };
    box.spark.sparkContext().addSparkListener(listener);

    JobRun run = run();

    box.spark.sparkContext().listenerBus().waitUntilEmpty();
    box.spark.sparkContext().removeSparkListener(listener);
    run.exits(exitCode);
    assertThat(run.err() + run.out() + run.report() + stored() + plans)
        .doesNotContain(SECRET.substring(0, Math.min(SECRET.length(), 20)));
  }

  private static String operators(SparkPlanInfo plan) {
    return plan.simpleString()
        + SparkInternals.list(SparkPlanInfo.class, plan, "children").stream()
            .map(JobSqlTest::operators)
            .collect(joining());
  }

  @Test
  void reportReplacesOnlyAReport() throws IOException {
    job("joins = [{ dimension = d, key = id }]");
    Path fact = files(box.facts).filter(f -> f.toString().endsWith(".parquet")).findAny().get();
    Path link = Files.createSymbolicLink(box.folder.resolve("link.json"), box.jobFile);
    for (Path file : List.of(box.jobFile, fact, link)) {
      byte[] before = Files.readAllBytes(file);

      assertThat(dryRun(file)).as("%s", file).isEqualTo(2);

      assertThat(file).hasBinaryContent(before);
    }
    assertThat(dryRun(fact.resolveSibling("report.json"))).isEqualTo(2);
    assertThat(fact.resolveSibling("report.json")).doesNotExist();
    Path empty = Files.createFile(box.folder.resolve("made by mktemp"));
    assertThat(List.of(dryRun(empty), dryRun(empty))).containsOnly(0);
    assertThat(empty).content().contains("runId");
  }

  private int dryRun(Path report) {
    var unread = new PrintWriter(new StringWriter());
    String job = box.jobFile.toString();
    return Main.execute(
        unread, unread, "run", job, "--day=20180303", "--dry-run", "--report=" + report);
  }

  @Test
  void selectsHundredsOfCells() {
    int cells = 300;
    String select =
        IntStream.range(0, cells)
            .mapToObj(
                i -> i % 2 == 0 ? "value.c" + i : "\"upper(value.c%1$d) as c%1$d\"".formatted(i))
            .collect(joining(", "));
    job(
        "dimensions.d.columns.value = \"v:\"\njoins = [{ dimension = d, key = id, select = [city, %s] }]"
            .formatted(select));

    run().exits(0);

    assertThat(box.result().columns()).hasSize(cells + 6);
    assertThat(box.rows("city", "c299")).containsExactly("Harbin|null", "Xian|null", "null|null");
  }

  private String stored() throws IOException {
    StringBuilder all = new StringBuilder();
    for (Path file : files(box.output).filter(f -> f.toString().endsWith(".json")).toList()) {
      all.append(Files.readString(file));
    }
    return all.toString();
  }

  private static Stream<Path> files(Path folder) throws IOException {
    if (Files.notExists(folder)) {
      return Stream.of();
    }
    try (Stream<Path> all = Files.walk(folder)) {
      return all.filter(Files::isRegularFile).toList().stream();
    }
  }
}
