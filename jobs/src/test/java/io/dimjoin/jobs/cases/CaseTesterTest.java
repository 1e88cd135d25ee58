package io.dimjoin.jobs.cases;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.DimjoinException;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Starts from the files in the manual, which their first lines name. */
class CaseTesterTest {
  @AutoClose private static final CaseTester TESTER = new CaseTester();

  @TempDir Path folder;

  private static List<String> blocks(String language) throws IOException {
    return Pattern.compile("(?s)```" + language + "\n(.*?)```")
        .matcher(Files.readString(Shared.PROJECT.resolve("docs/testing.md")))
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  @BeforeEach
  void copyTheManual() throws IOException {
    for (String block : blocks("hocon")) {
      Files.writeString(folder.resolve(block.substring(2, block.indexOf('\n'))), block);
    }
  }

  /** Later settings win. */
  private List<String> problems(String caseFile, String more) throws IOException {
    Path file = folder.resolve(caseFile);
    Files.writeString(file, Files.readString(file) + more);
    return TESTER.run(file).problems().stream().map(p -> p.replace(folder + "/", "")).toList();
  }

  @Test
  void theManualsCasesPass() {
    assertThat(CaseTester.casesIn(folder)).hasSize(3).allSatisfy(TESTER::check);
  }

  @Test
  void aWrongKeyRecipeFailsAsTheManualShows() throws IOException {
    assertThat(problems("orders.case.conf", "set = [\"joins.customer.key=user_id\"]"))
        .containsExactlyElementsOf(blocks("text").get(0).lines().map(l -> l.substring(2)).toList());
  }

  @Test
  void theManualsJUnitTestIsJobsTest() throws IOException {
    Path source = Shared.PROJECT.resolve("jobs/src/test/java/io/dimjoin/jobs/cases/JobsTest.java");
    assertThat(Files.readString(source))
        .endsWith(blocks("java").get(0).lines().skip(1).collect(joining("\n", "", "\n")));
  }

  @Test
  void everyJobInConfHasACase() throws IOException {
    Path conf = Shared.PROJECT.resolve("conf");
    List<Path> tested =
        CaseTester.casesIn(conf).stream()
            .map(file -> Path.of(CaseFile.read(file).job().file()).normalize())
            .toList();
    try (Stream<Path> files = Files.list(conf)) {
      for (Path file : files.filter(f -> f.toString().endsWith(".conf")).toList()) {
        assertThat(tested.contains(file.normalize()))
            .as("whether %s has a case", file)
            .isEqualTo(Files.readString(file).contains("joins"));
      }
    }
  }

  @Test
  void showsRowsThatAreMissingDoubledOrDifferent() throws IOException {
    assertThat(
            problems(
                "orders.case.conf",
                """
                facts = [{ user_id = u1001 }, { user_id = u1001 }, { user_id = "null" }]
                expect.rows = [
                  { user_id = u1001, city = Harbin }
                  { user_id = u9, city = "Xi'an" }
                  { user_id = "null", city = "" }
                ]
                """))
        .containsExactly(
            "orders.case.conf:19: no such row",
            "  - { user_id = u9, city = \"Xi'an\" }",
            "orders.case.conf:20: city is null, not \"\"",
            "  - { user_id = \"null\", city = \"\" }",
            "  + { user_id = \"null\", city = null }",
            "not expected:",
            "  + { user_id = u1001, city = Harbin }",
            "join customer: 2 matched, 1 missed, 0 no key");
  }

  @Test
  void failsOnAColumnOrAValueThatTheOutputCannotHave() throws IOException {
    assertThat(problems("orders.case.conf", "expect.rows = [{ amount = 12.501, citty = null }]"))
        .startsWith(
            "orders.case.conf:16: amount: '12.501' is not a value of type decimal(10,2).",
            "orders.case.conf:16: the output has no column 'citty'. Did you mean 'city'? Its columns: amount, user_id, city, age, day.");
  }

  @Test
  void rowsThatItShowsCanBePastedBack() throws IOException {
    List<String> shown =
        problems(
            "orders.case.conf",
            """
            types {
              b = binary, d = date, f = double, n = timestamp_ntz, t = timestamp, yes = boolean
              list = "array<int>", map = "map<int,string>", struct = "struct<x:bigint,y:array<date>>"
            }
            facts = [
              { user_id = "${a} # \\"b\\"", b = "\\\\xFFa", d = 1500/3/3, f = 1e-9, yes = TRUE,
                n = "2018-03-11 2:30", t = "2018-03-03T14:30:00.5+08:00", list = [01, null],
                map { 1 = null, 2 = 二 }, struct { x = 9007199254740993 } }
              { user_id = another_day, day = 20180304 }
            ]
            expect.rows = []
            """);

    assertThat(shown.get(1))
        .isEqualTo(
            """
              + { amount = null, b = "\\\\xFFa", d = "1500-03-03", f = "1.0E-9", \
            n = "2018-03-11 02:30:00", t = "2018-03-03 06:30:00.5Z", yes = true, list = [1, null], \
            map = { 1 = null, 2 = 二 }, struct = { x = 9007199254740993, y = null }, \
            user_id = "${a} # \\"b\\"", city = null, age = null, day = 20180303 }\
            """);
    assertThat(problems("orders.case.conf", "expect.rows = [" + shown.get(1).substring(3) + "]"))
        .isEmpty();
  }

  @Test
  void aRefusalMustBeTheOneExpected() throws IOException {
    assertThat(problems("few-matches.case.conf", "expect.message = \"bad cell\"\n").get(0))
        .isEqualTo(
            "The job ended with exit code 5, but exit code 5 with 'bad cell' was expected. It said:");
    assertThat(problems("few-matches.case.conf", "expect { exit-code = 3, message = null }\n"))
        .isNotEmpty();
    Path file = folder.resolve("few-matches.case.conf");
    Files.writeString(file, Files.readString(file) + "set = []");
    assertThatThrownBy(() -> TESTER.check(file))
        .isInstanceOf(AssertionError.class)
        .hasMessageContaining("The job ran to its end, but exit code 3 was expected.");
  }

  @Test
  void aCaseSeesNothingOfTheOneBefore() throws IOException {
    assertThat(problems("plans.case.conf", "")).isEmpty();
    assertThat(problems("plans.case.conf", "snapshots = null\n"))
        .anyMatch(line -> line.contains("There is no snapshot 'account_20180303'"))
        .endsWith("The case has the HBase tables [account, price_20180303] and the snapshots [].");
    assertThat(
            problems(
                "plans.case.conf",
                """
                snapshots.account_20180303 = account
                hbase.account = []
                set = ["joins.account.type=inner"]
                expect.rows = []
                """))
        .isEmpty();
  }

  @Test
  void keepsTheJobsSqlSettings() throws IOException {
    assertThat(
            problems(
                "few-matches.case.conf",
                """
                set = ["spark.sql.ansi.enabled=true", "joins.customer.key=int(user_id)"]
                expect.message = CAST_INVALID_INPUT
                """))
        .isEmpty();
  }

  @Test
  void readsFilesAsPeopleSaveThem() throws IOException {
    Path cases = Files.createDirectory(folder.resolve("my cases 测试"));
    String text =
        """
        \uFEFF# 订单
        job = "../orders.conf"
        day = 2018年3月3日
        set = ["fact.partition-by=[day, 城市]", "joins.customer.key=user_id", "fact.require.hours=24"]
        facts = [{ USER_ID = 01, 城市 = "哈尔滨/道里" }, { user_id = 1, 城市 = 01 }, { user_id = 张三 }]
        hbase."crm:customer" = [{ key = 01, "v:city" = 1.10 }, { key = 张三, "v:city" = 西安 }]
        expect.rows = [
          { user_id = 01, City = 1.10, 城市 = "哈尔滨/道里" }
          { user_id = 1, 城市 = 01 }
          { user_id = 张三, city = 西安 }
        ]
        """;
    Files.writeString(cases.resolve("订单 1.case.conf"), text.replace("\n", "\r\n"));
    Files.write(cases.resolve("._订单 1.case.conf"), new byte[] {0, 5, 22, 7});

    assertThat(CaseTester.casesIn(cases)).singleElement().satisfies(TESTER::check);
  }

  @Test
  void aFolderWithoutCasesIsNoPass() throws IOException {
    Path empty = Files.createDirectory(folder.resolve("empty"));
    assertThatThrownBy(() -> CaseTester.casesIn(empty))
        .isInstanceOf(DimjoinException.class)
        .hasMessage(empty + " holds no file named *.case.conf.");
  }
}
