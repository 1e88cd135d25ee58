package io.dimjoin.jobs.enrich;

import static io.dimjoin.jobs.enrich.Scene.unit;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.dimjoin.jobs.Report;
import io.dimjoin.jobs.cli.Main;
import io.dimjoin.jobs.enrich.Scene.Store;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.RecordComponent;
import java.nio.file.Files;
import java.time.LocalDate;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What a run says of itself. */
class ReportTest {
  private static String manual() throws IOException {
    return Files.readString(Shared.PROJECT.resolve("docs/reports.md"));
  }

  private static JsonNode read(Scene scene, Path file) throws IOException {
    try (InputStream in = scene.fs.open(file)) {
      return new ObjectMapper().readTree(in);
    }
  }

  private static JsonNode stored(Scene scene, JobRun run) throws IOException {
    String id = run.report().get("runId").asText();
    return read(scene, new Path(scene.output, "_dimjoin/reports/" + id + ".json"));
  }

  @Test
  void aGoodRunsReportIsTheManualsExample() throws IOException {
    Scene scene = new Scene(200);
    TextRows.put(scene.table, List.of("u00190 age=n/a"));
    scene.add(unit(6069, 3), 0, 190, 205);
    scene.add(unit(6069, 3), 1, 4, row -> row < 2 ? null : "u00190");
    scene.job(
        "dimensions.users { on-bad-cell = as-null, columns.age { cell = \"v:age\", type = int } }",
        "joins = [{ dimension = users, key = uid, select = [city, age] }]");

    JobRun run = scene.run(3).exits(0);

    assertThat(stored(scene, run)).isEqualTo(run.report());
    JsonNode example =
        new ObjectMapper().readTree(StringUtils.substringBetween(manual(), "```json", "```"));
    for (String object : List.of("", "/steps")) {
      assertThat(run.report().at(object).fieldNames())
          .toIterable()
          .containsExactlyInAnyOrderElementsOf(() -> example.at(object).fieldNames());
    }
    List<String> varying = List.of("runId", "job", "started", "seconds", "output", "steps");
    assertThat(((ObjectNode) run.report()).remove(varying))
        .isEqualTo(((ObjectNode) example).remove(varying));
    assertThat(manual())
        .contains(run.out().lines().filter(line -> !line.matches("(output|time) .*")).toList());
  }

  @Test
  void theManualNamesEveryField() throws IOException {
    assertThat(manual())
        .contains(
            Stream.concat(Stream.of(Report.class), Stream.of(Report.class.getDeclaredClasses()))
                .flatMap(type -> Stream.of(type.getRecordComponents()))
                .map(RecordComponent::getName)
                .map(name -> "`" + name + "`")
                .toList());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          joins.users.key=absent         | 2 | invalid
          fact.require.hours=24          | 3 | input-missing
          dimensions.users.table=absent  | 3 | input-missing
          joins.users.min-match-rate=0.9 | 5 | data-refused
          """)
  void aFailedRunLeavesItsVerdictInBothPlaces(String setting, int exitCode, String verdict)
      throws IOException {
    Scene scene = new Scene(10);
    scene.add(unit(1, 1), 0, 0, 100);

    JobRun run = scene.run(1, "--set", setting).exits(exitCode);

    assertThat(run.report().get("verdict").asText()).isEqualTo(verdict);
    assertThat(run.err()).contains(run.report().get("message").asText());
    assertThat(run.report().get("rowsWritten").asInt()).isZero();
    assertThat(stored(scene, run)).isEqualTo(run.report());
    assertThat(scene.published()).isEmpty();
  }

  @Test
  void aRunThatNeverStartedIsReportedToo() throws IOException {
    Scene scene = new Scene(0);
    for (JobRun run : List.of(scene.run(32), scene.run(1, "--set=fact.pth=x"))) {
      assertThat(run.exits(2).report().get("verdict").asText()).isEqualTo("invalid");
    }
  }

  @ParameterizedTest
  @EnumSource
  void anEarlierReportCannotPassForThatOfARunThatIsKilled(Store store) throws Exception {
    Scene scene = new Scene(store, 10);
    scene.add(unit(1, 1), 0, 0, 10);
    Path file = new Path(scene.output.getParent(), "new folder/report.json");
    PrintWriter unread = new PrintWriter(new StringWriter());
    String[] command = {"run", scene.box.jobFile.toString(), "--day=20180301", "--report=" + file};
    assertThat(Main.execute(unread, unread, command)).isZero();
    JsonNode first = read(scene, file);
    Tripwire wire =
        Tripwire.after(
            0, Shared.hbase(), scene.table, () -> assertThat(scene.fs.exists(file)).isFalse());

    assertThat(Main.execute(unread, unread, command)).isZero();

    wire.assertTripped();
    assertThat(read(scene, file).get("runId")).isNotEqualTo(first.get("runId"));
  }

  @Test
  void progressGivesTheTimeLeftOnceThereIsAPace() {
    try (ProgressLog progress = new ProgressLog(new StepTimer(), line -> {})) {
      progress.expect(400);
      progress.at(LocalDate.of(2018, 3, 1), LocalDate.of(2018, 3, 4));
      assertThat(progress.line()).contains("2018-03-01 to 2018-03-04").doesNotContain("left");

      progress.advance(100);

      assertThat(progress.line()).matches(".*; 25% of the run, about \\d:\\d\\d:\\d\\d left");
    }
  }
}
