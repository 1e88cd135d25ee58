package io.dimjoin.jobs.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.PrivilegedExceptionAction;
import java.util.List;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.security.UserGroupInformation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How the facts' directories are laid out, named and reached. */
class FactLayoutsTest {
  private static final String JOB =
      """
      dimensions.d { table = %s, columns { n = "v:n" } }
      joins = [{ dimension = d, key = uid, select = [n] }]
      """
          .formatted(
              TextRows.table("u1 n=one", "u2 n=two", "\\xE5\\x8C\\x97\\xE4\\xBA\\xAC n=capital"));
  private static final String HOUR = "app_id=1/day=20180303/hour=01";
  private static final Path FILE = oneRow();

  private final Sandbox box = new Sandbox();

  @ParameterizedTest
  @CsvSource({
    "spread, year=2018/month=03/day=02/h=1, year=2018/month=3/day=3/h=1, year=2018/month=3/day=3/h=2",
    "hourly, app=1/dt=2018030223, app=1/dt=2018030300, app=1/dt=2018030301",
    "dashed, dt=2018-03-02/h=1, dt=2018-03-03/h=1, dt=2018-03-03/h=2"
  })
  void findsTheDayWithNoSetting(String name, String before, String first, String late)
      throws IOException {
    add(before, first);
    box.job(JOB + "output { path = null, table = layout_%s }".formatted(name));
    String[] range = {"--from=20180302", "--to=20180303", "--only-changed"};

    box.dimjoin("backfill", range).exits(0);
    assertThat(box.dimjoin("status", range[0], range[1]).exits(0).out()).contains("days: 2 done");
    box.dimjoin("run", "--day=20180303", "--set=fact.require.hours=2").exits(3);
    add(late);
    assertThat(box.dimjoin("status", range[0], range[1]).out()).contains("days: 1 done, 1");
    assertThat(box.dimjoin("backfill", range).exits(0).states().values())
        .containsOnlyOnce("published");
    box.dimjoin("run", "--day=20180303", "--set=fact.require.hours=2").exits(0);

    assertThat(HiveWarehouse.query("show partitions layout_" + name))
        .containsExactlyInAnyOrder(before, first, late);
    assertThat(HiveWarehouse.query("select n from layout_" + name))
        .containsExactly("one", "one", "one");

    box.job(
        JOB.replace("[n]", "[\"d.n as m\"]")
            + "fact { path = null, table = layout_%s }".formatted(name));
    box.dimjoin("run", "--day=20180303").exits(0);
    assertThat(box.rows("n", "m")).containsExactly("one|one", "one|one");
  }

  @ParameterizedTest
  @ValueSource(strings = {"dt=2018-03-03/loaded=20180304", "dt=03-03-2018", "a=2018/b=03/c=03"})
  void printsSettingsThatWorkIfTheDayIsAmbiguous(String partition) throws IOException {
    add(partition);
    box.job(JOB);

    String error = box.dimjoin("run", "--day=20180303").exits(2).err();
    String line = error.lines().filter(l -> l.contains("fact {")).findFirst().orElseThrow();
    Files.writeString(box.jobFile, line, StandardOpenOption.APPEND);

    box.dimjoin("run", "--day=20180303").exits(0);
    assertThat(box.rows("n")).containsExactly("one");
  }

  @Test
  void readsDirectoriesBelowAPartition() throws IOException {
    add(HOUR + "/HIVE_UNION_SUBDIR_1", HOUR + "/HIVE_UNION_SUBDIR_2/1", HOUR + "/_temporary");
    box.job(JOB);

    box.dimjoin("run", "--day=20180303").exits(0);

    assertThat(box.rows("hour", "n")).containsExactly("01|one", "01|one");
  }

  @Test
  void aPartitionIsItsValueInTheFactsAndInTheOutput() throws IOException {
    String escaped = "city=%E5%8C%97%E4%BA%AC";
    add(escaped + "/day=20180303");
    box.job(JOB.replace("key = uid", "key = city") + "fact.partition-by = [city, day]");
    box.dimjoin("run", "--day=20180303", "--partition=city=北京").exits(0);
    assertThat(box.rows("city", "n")).containsExactly("北京|capital");

    // Release 0.1.0 gave the output the facts' names.
    Files.move(box.output.resolve("city=北京"), box.output.resolve(escaped));
    Files.delete(box.output.resolve(escaped + "/day=20180303/_dimjoin.json"));
    add("city=北京/day=20180303");
    box.dimjoin("run", "--day=20180303").exits(0);

    assertThat(box.rows("n")).containsExactly("capital", "capital");
    assertThat(box.output.resolve("city=北京")).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(strings = {HOUR + "/b", "app_id=1/day=20180303/hour=02", "app_id=2"})
  void aBrokenLinkFailsTheDayThatNeedsIt(String link) throws IOException {
    add(HOUR);
    box.job(JOB);
    Path unmounted = box.folder.resolve("unmounted/x");
    Files.createSymbolicLink(box.facts.resolve("app_id=1/day=20180304"), unmounted);
    box.dimjoin("run", "--day=20180303", "--dry-run").exits(0);
    Files.createSymbolicLink(box.facts.resolve(link), unmounted);

    assertThat(box.dimjoin("run", "--day=20180303").exits(4).err())
        .contains(link + " is a link to " + unmounted);
  }

  @Test
  void refusesTheDataDirectoryOfAnIcebergTable() throws IOException {
    add("data/" + HOUR);
    Path metadata = Files.createDirectory(box.facts.resolve("metadata"));
    Files.writeString(metadata.resolve("00001-a.metadata.json"), "{}");
    box.job(JOB + "fact.path = \"%s/data\"".formatted(box.facts));

    assertThat(box.dimjoin("run", "--day=20180303").exits(2).err()).contains("commit log");
  }

  @Test
  void aMistypedPathIsNotAReasonToTakeOver() throws IOException {
    add(HOUR);
    box.job(JOB);
    box.dimjoin("run", "--day=20180303").exits(0);
    Path empty = Files.createDirectory(box.folder.resolve("empty"));

    for (String path : List.of(box.facts + "z", empty.toString())) {
      assertThat(box.dimjoin("run", "--day=20180303", "--set=fact.path=" + path).exits(3).err())
          .contains(path)
          .doesNotContain("--take-over");
    }
  }

  @Test
  void refusesTheFactsUnderAnotherNameAsOutput() throws IOException {
    URI facts = onHdfs();
    String mount = "fs.viewfs.mounttable.layouts.link./mounted";
    box.spark.sparkContext().hadoopConfiguration().set(mount, facts.toString());
    String otherHost = facts.getHost().equals("localhost") ? "127.0.0.1" : "localhost";
    String alias = facts.toString().replace(facts.getHost(), otherHost);

    for (String output : List.of("viewfs://layouts/mounted", alias, alias + "/app_id=2")) {
      box.job(JOB + "fact.path = \"%s\"\noutput.path = \"%s\"".formatted(facts, output));
      assertThat(box.dimjoin("run", "--day=20180303", "--take-over").exits(2).err())
          .contains("overlaps");
    }
  }

  @Test
  void aDeniedPermissionIsNotWorthARetry() throws Exception {
    URI facts = onHdfs();
    Shared.hdfs()
        .getFileSystem()
        .setPermission(new org.apache.hadoop.fs.Path(facts + "/" + HOUR), new FsPermission("700"));
    box.job(JOB + "fact.path = \"%s\"".formatted(facts));
    PrivilegedExceptionAction<JobRun> run = () -> box.dimjoin("run", "--day=20180303");

    JobRun denied =
        UserGroupInformation.createUserForTesting("guest", new String[] {"guests"}).doAs(run);

    assertThat(denied.exits(2).err()).contains("Permission denied", HOUR).doesNotContain("retry");
  }

  private URI onHdfs() throws IOException {
    add(HOUR);
    FileSystem hdfs = Shared.hdfs().getFileSystem();
    var root = hdfs.makeQualified(new org.apache.hadoop.fs.Path("/" + box.folder.getFileName()));
    FileUtil.copy(box.facts.toFile(), hdfs, root, false, hdfs.getConf());
    return root.toUri();
  }

  private void add(String... directories) throws IOException {
    for (String directory : directories) {
      Files.copy(FILE, Files.createDirectories(box.facts.resolve(directory)).resolve("000000_0"));
    }
  }

  private static Path oneRow() {
    Sandbox box = new Sandbox();
    box.addFacts("x", "select 'u1' uid");
    return box.facts.resolve("x").toFile().listFiles((d, n) -> n.endsWith(".parquet"))[0].toPath();
  }
}
