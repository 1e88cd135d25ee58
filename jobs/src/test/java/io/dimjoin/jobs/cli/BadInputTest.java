package io.dimjoin.jobs.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each kind of failure has its exit code and says why, and none changes what is published. */
class BadInputTest {
  private static final Sandbox SANDBOX = new Sandbox();

  private static String table;
  private static Map<Path, String> published;

  @BeforeAll
  static void publish() throws IOException {
    table = TextRows.table("u1 n=113");
    SANDBOX.addFacts("app_id=1/day=20180303/hour=01", "select 'u1' id, 1.5d price, array(1) list");
    job("");
    SANDBOX.dimjoin("run", "--day=20180303").exits(0);
    published = files();
    assertThat(published).isNotEmpty();
  }

  @BeforeEach
  void restoreJob() {
    job("");
  }

  @Test
  void aFileSystemWhoseJarIsMissing() {
    SANDBOX
        .spark
        .sparkContext()
        .hadoopConfiguration()
        .set("fs.nojar.impl", "org.example.NoJarFileSystem");
    job("");
    for (String table : List.of("fact", "output")) {
      assertThat(
              SANDBOX
                  .dimjoin("run", "--day=20180303", "--set=%s.path=\"nojar:///t\"".formatted(table))
                  .exits(2)
                  .err())
          .contains("NoJarFileSystem", "--packages");
    }
  }

  @Test
  void listsEveryMistakeOfAJobFile() throws IOException {
    job(
        """
        fact.wehre = "price > 0"
        include "gone.conf"
        dimensions.d.snapshot = "d_${day}"
        joins = [
          { dimension = d, key = later.n, select = [n] }
          { dimension = d, as = later, key = id, select = [m] }
        ]
        """);

    String said = fails(2, "--day=20180303");

    assertThat(said.lines())
        .satisfiesExactly(
            line -> assertThat(line).contains("job.conf:6: ", "Did you mean 'where'?"),
            line -> assertThat(line).contains("job.conf:7: ", "gone.conf"),
            line -> assertThat(line).contains("job.conf:8: ", "inside quotes"),
            line -> assertThat(line).contains("job.conf:10: ", "Put 'later' first"),
            line ->
                assertThat(line)
                    .contains("job.conf:11: ", "no column 'm'")
                    .endsWith(": n, row_key."));
    assertThat(SANDBOX.dimjoin("check").exits(2).err()).isEqualTo(said);
  }

  @Test
  void listsEveryMistakeOfType() throws IOException {
    job(
        """
        fact.where = "price + 1"
        joins = [
          { dimension = d, key = price, select = ["list + n as a"] }
          { dimension = d, as = b, key = "hbase_bytes(list)", select = ["null as b"] }
          { dimension = d, as = c, key = id, select = ["n.field as c", "upper(n, 1) as e"] }
        ]
        """);

    String said = fails(2, "--day=20180303");

    assertThat(said.lines())
        .satisfiesExactly(
            line -> assertThat(line).contains("job.conf:6: ", "true or false, not double"),
            line -> assertThat(line).contains("job.conf:8: \"price\"", "double"),
            line -> assertThat(line).contains("job.conf:8: \"list + n as a\"", "ARRAY<INT>"),
            line -> assertThat(line).contains("job.conf:9: \"hbase_bytes(list)\""),
            line -> assertThat(line).contains("job.conf:9: \"null as b\"", "Cast it"),
            line -> assertThat(line).contains("job.conf:10: \"n.field as c\""),
            line -> assertThat(line).contains("job.conf:10: \"upper(n, 1) as e\""));
    assertThat(SANDBOX.dimjoin("check", "--day=20180303").exits(2).err()).isEqualTo(said);
  }

  @Test
  void refusesAWrongCall() throws IOException {
    assertThat(fails(2, "--day=03/03/2018")).contains("is not a day", "2018-03-03");
    assertThat(fails(2, "--day=20180230")).contains("not in the calendar");
    assertThat(fails(2, "--day=20180303", "--partition=app=1")).contains("app_id");
    assertThat(fails(2, "--day=20180303", "--set=joins.d.key=idd")).contains("Did you mean 'id'?");
    assertThat(fails(2, "--day=20180303", "--set=fact.where=id <> '\uFFFD'")).contains("LC_ALL");
    assertThat(fails(2, "--day=20180303", "--dryrun")).contains("--dry-run");
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = " => ",
      quoteCharacter = '`',
      textBlock =
          """
          output.path = "~/out"                   => only a shell knows
          output.path = "/out "                   => has a space at one end
          fact.path = "C:data"                    => is not a path
          output.path = ${fact.path}"//enriched/" => overlaps the facts
          hbase.quorum = "zk1:2181;zk2:2181"      => is not like zk1:2181,zk2:2181
          hbase.quorum = "zk1,zk2:2181:/hbase"    => zookeeper.znode.parent
          joins = [{ dimension = d, key = id, select = ["n as id"] }] => list it in fact.drop
          """)
  void findsWithoutSparkOrHBase(String setting, String message) {
    job(setting);

    assertThat(SANDBOX.dimjoin("check").exits(2).err())
        .contains("job.conf:", message)
        .hasLineCount(1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = " => ",
      quoteCharacter = '`',
      textBlock =
          """
          output.path = "hfds:/out"                      => No FileSystem for scheme "hfds"
          output.path = "hdfs:///out"                    => HADOOP_CONF_DIR
          fact.path = "hdfs:///facts"                    => HADOOP_CONF_DIR
          output.path = ${fact.path}"/../job.conf"       => is a file
          hbase.properties { "hbase.rpc.timeout" = 30s } => not a plain number
          dimensions.d.columns.n.cell = "w:n"            => no column family 'w'
          fact.select = [day], joins = [{ dimension = d, key = id, type = semi }] => only the partition columns
          """)
  void invitesNoRetryWhereNoneCanHelp(String setting, String message) throws IOException {
    job(setting);

    assertThat(fails(2, "--day=20180303")).contains(message);
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = " => ",
      quoteCharacter = '`',
      textBlock =
          """
          if(n > 100, raise_error('too many'), n)           => too many
          url_decode(concat('%', id))                       => decode
          map(nullif(id, 'u1'), 1)                          => null as map key
          to_date(concat('2018-3-3 ', id), 'yyyy-MM-dd')    => timeParserPolicy
          """)
  void reportsAnExpressionThatFailsOnARow(String sql, String message) throws IOException {
    job("joins = [{ dimension = d, key = id, select = [\"%s as x\"] }]".formatted(sql));

    assertThat(fails(5, "--day=20180303")).containsIgnoringCase(message);
  }

  @Test
  void namesWhatIsMissing() throws IOException {
    assertThat(fails(3, "--day=2018-03-04")).contains("20180304", SANDBOX.facts.toString());
    assertThat(fails(3, "--day=20180303", "--partition=app_id=1,2")).contains("app_id=2");
    assertThat(fails(3, "--day=20180303", "--set=fact.require.hours=24")).contains("24");
    assertThat(fails(3, "--day=20180303", "--set=fact.path=" + SANDBOX.facts + "z", "--take-over"))
        .contains("factsz does not exist");
    assertThat(fails(3, "--day=20180303", "--set=fact.day-format=yyyy-MM-dd"))
        .contains("day=2018-03-03", "written like 20180303");
    assertThat(fails(3, "--day=20180303", "--set=dimensions.d.table=nowhere")).contains("nowhere");
  }

  @Test
  void namesTheQuorumOfADeadHBase() throws IOException {
    String quorum;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      quorum = "127.0.0.1:" + free.getLocalPort();
    }

    assertThat(fails(4, "--day=20180303", "--set=hbase.quorum=" + quorum, "--set=hbase.timeout=1s"))
        .contains(quorum, "1 s");
  }

  @Test
  void namesABadCell() throws IOException {
    assertThat(fails(5, "--day=20180303", "--set=dimensions.d.columns.n.encoding=binary"))
        .contains(table, "u1", "v:n", "113", "8 bytes, found 3");
  }

  private static void job(String more) {
    SANDBOX.job(
        """
        dimensions.d { table = %s, columns.n { cell = "v:n", type = bigint } }
        joins = [{ dimension = d, key = id, select = [n] }]
        %s"""
            .formatted(table, more));
  }

  private static String fails(int exitCode, String... arguments) throws IOException {
    JobRun run = SANDBOX.dimjoin("run", arguments);
    System.out.println(
        +run.exitCode() + " " + run.report().path("seconds") + " " + run.out() + run.err());
    run.exits(exitCode);
    assertThat(files()).isEqualTo(published);
    return run.err();
  }

  private static Map<Path, String> files() throws IOException {
    Map<Path, String> digests = new TreeMap<>();
    try (Stream<Path> files = Files.walk(SANDBOX.output.resolve("app_id=1"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        digests.put(file, DigestUtils.sha256Hex(Files.readAllBytes(file)));
      }
    }
    return digests;
  }
}
