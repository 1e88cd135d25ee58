package io.dimjoin.jobs.cases;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.dimjoin.DimjoinException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CaseFileTest {
  @TempDir Path folder;

  /** A right case, with further settings on its second line. */
  private Path caseWith(String more) throws IOException {
    Files.writeString(
        folder.resolve("job.conf"),
        """
        fact.path = /facts
        dimensions.d { table = t, columns.c = "v:c" }
        joins = [{ dimension = d, key = k, select = [c] }]
        output.path = /output
        """);
    return Files.writeString(
        folder.resolve("a.conf"),
        "job = job.conf, day = 20180303, facts = [{ k = 1 }], hbase.t = [], expect.rows = []\n"
            + more);
  }

  private String mistakes(Path file) {
    DimjoinException e = catchThrowableOfType(DimjoinException.class, () -> CaseFile.read(file));
    assertThat(e.kind()).isEqualTo(DimjoinException.Kind.INVALID);
    return e.getMessage().replace(folder + "/", "");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          fact = [] | fact is not a setting. Did you mean 'facts'?
          job = other.conf | job is not there: there is no file other.conf.
          job = "hdfs:///job.conf" | job: write a local path
          day = yesterday | day: 'yesterday' is not a day. Write 20180303 or 2018-03-03.
          day = 03/04/2018 | day: '03/04/2018' is not a day.
          day = 20180230 | day: '20180230' is not in the calendar.
          facts = [] | facts needs a row
          facts = [{ hour = 01 }] | facts needs a row, and a column that is not a partition column.
          facts = [a] | facts must be a list of blocks
          facts = [{ k = [1] }] | facts.k: a list or a block needs its column's type
          facts = [{ k = 1, K = 2 }] | facts.k is in this row twice
          facts = [{ k = ${nothing} }] | facts uses ${nothing}, which is not set.
          types.k = integr | types.k: 'integr' is not a type.
          types.hour = int | types.hour must be string
          types.k = int, facts = [{ k = 12.9 }] | facts.k: '12.9' is not a value of type int.
          types.k = "decimal(2,1)", facts = [{ k = 10 }] | facts.k: '10' is not a value of type decimal(2,1).
          types.k = boolean, facts = [{ k = no }] | facts.k: 'no' is not a value of type boolean.
          types.k = timestamp, facts = [{ k = "2018-03-03 25:00" }] | facts.k: '2018-03-03 25:00' is not a time.
          types.k = "struct<a:int>", facts = [{ k.b = 1 }] | facts.k: 'b' is not a field.
          partition-by = [day, DAY] | partition-by must list each partition column once.
          hbase."a b" = [] | hbase.a b cannot be 'a b'
          hbase.t = [{ "v:c" = 1 }] | hbase.t.key is missing.
          hbase.t = [{ key = "", "v:c" = 1 }] | hbase.t.key must have 1 to 32,767 bytes.
          hbase.t = [{ key = a }] | hbase.t has a row with no cell
          hbase.t = [{ key = a, c = 1 }] | hbase.t.c is not key, at or a cell.
          hbase.t = [{ key = a, "v:c" = { x = 1 } }] | hbase.t.v:c must be text
          hbase.t = [{ key = a, "v:c" = 1 }, { key = a, "v:c" = 2 }] | hbase.t has cell v:c of row 'a' twice.
          hbase.t = [{ key = a, "v:c" = 1, at = 1969-12-31 }] | hbase.t.at is before 1970
          snapshots.s = u | snapshots.s is of 'u', which is not in hbase.
          hive-tables.d.table = t | hive-tables.d is not a setting.
          expect.message = no | expect.message goes with exit-code
          expect { rows = null, exit-code = 0 } | expect.exit-code: '0' is not a choice.
          """)
  void namesTheLineOfAMistake(String more, String problem) throws IOException {
    assertThat(mistakes(caseWith(more))).startsWith("a.conf:2: " + problem).hasLineCount(1);
  }

  @Test
  void aCaseMustExpectSomething() throws IOException {
    assertThat(mistakes(caseWith("expect.rows = null")))
        .isEqualTo("a.conf:2: expect needs one of: rows, exit-code.");
  }

  @Test
  void namesTheMistakesOfItsJob() throws IOException {
    assertThat(mistakes(caseWith("set = [\"joins.d.type=outer\"]")))
        .startsWith("a.conf:1: the job has mistakes:\n--set: ");
  }

  @Test
  void asksForTheDefinitionOfAHiveTable() throws IOException {
    assertThat(
            mistakes(
                caseWith(
                    "set = [\"dimensions.d={ hive-table = db.t, table = null, columns = null }\"]")))
        .startsWith("a.conf: hive-tables.d is missing. A case has no metastore to ask for db.t");
  }

  @Test
  void tellsAJobFileFromACaseFile() throws IOException {
    assertThat(mistakes(caseWith("").resolveSibling("job.conf")))
        .startsWith("job.conf is a job file.");
  }

  @ParameterizedTest
  @ValueSource(strings = {"2018-03-03", "2018/3/3", "2018.03.03", "2018年3月3日", "２０１８０３０３"})
  void readsADayInAnySpellingWithTheYearFirst(String day) throws IOException {
    assertThat(CaseFile.read(caseWith("day = " + day)).day()).isEqualTo(LocalDate.of(2018, 3, 3));
  }

  @ParameterizedTest
  @CsvSource({
    "vars.x=1, Z",
    "time-zone=Asia/Shanghai, Asia/Shanghai",
    "spark.sql.session.timeZone=Asia/Tokyo, Asia/Tokyo"
  })
  void takesItsZoneFromTheJobAndNeverFromTheMachine(String set, ZoneId zone) throws IOException {
    assertThat(CaseFile.read(caseWith("set = [\"" + set + "\"]")).zone()).isEqualTo(zone);
  }
}
