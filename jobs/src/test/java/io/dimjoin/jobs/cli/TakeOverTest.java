package io.dimjoin.jobs.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** An output that holds other programs' data: taking over never breaks what stays. */
class TakeOverTest {
  private static final String JOB =
      """
      dimensions.d { table = %s, columns { a = "v:a" } }
      joins = [{ dimension = d, key = uid, select = [a] }]
      """
          .formatted(TextRows.table("u1 a=7"));
  private static final String HOUR = "app_id=1/day=20180303/hour=01";
  private static final String OLD_HOUR = "app_id=1/day=20180302/hour=01";

  private final Sandbox box = new Sandbox();

  @BeforeEach
  void writeAJob() {
    box.addFacts(HOUR, "select 'u1' uid");
    box.job(JOB);
  }

  @Test
  void theColumnsOfFilesThatStayStayVisible() {
    addToOutput(OLD_HOUR, "select 'u0' uid, 9.5d revenue");
    addToOutput(HOUR, "select 'u0' uid, 1L a");

    takeOver().exits(0);

    assertThat(box.rows("uid", "revenue", "a")).containsExactly("u0|9.5|null", "u1|null|7");
  }

  @Test
  void aTypeThatClashesWithFilesThatStayIsRefused() {
    addToOutput(OLD_HOUR, "select 'u0' uid, 1L a");

    assertThat(takeOver().exits(5).err()).contains("'a'", "bigint", OLD_HOUR);

    assertThat(box.rows("uid", "a")).containsExactly("u0|1");
  }

  @ParameterizedTest
  @CsvSource({
    "_spark_metadata/0, commit log",
    "../_delta_log/0.json, commit log",
    "app_id=2/_delta_log/0.json, commit log",
    "_metadata, summary file",
    "app_id=2/day=20180301/hour=01/rows.csv, Parquet"
  })
  void aRootWithAnotherKindOfFileIsRefused(String file, String reason) throws IOException {
    addToOutput(OLD_HOUR, "select 'u0' uid");
    Path path = box.output.resolve(file).normalize();
    Files.createDirectories(path.getParent());
    Files.writeString(path, "these bytes are not a footer");
    Path apart = Files.move(box.facts, Shared.folder("apart").resolve("facts"));
    box.job(JOB + "fact.path = \"%s\"".formatted(apart));

    assertThat(takeOver().exits(2).err()).contains(reason);

    assertThat(box.output.resolve(HOUR)).doesNotExist();
    assertThat(box.output.resolve("_common_metadata")).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "app_id=2/day=20180301",
        "app_id=2/day=20180301/hour=01/minute=5",
        "app_id=2/day=2018-03-03/hour=01"
      })
  void aRootWithAnotherLayoutIsRefused(String partition) {
    addToOutput(OLD_HOUR, "select 'u0' uid");
    addToOutput(partition, "select 'u0' uid");

    assertThat(takeOver().exits(2).err()).contains(partition);

    assertThat(box.output.resolve(HOUR)).doesNotExist();
  }

  @Test
  void aTablesPartitionsElsewhereMustBeTakenOver() {
    Path far = box.folder.resolve("far");
    box.spark.sql("select 'theirs' uid").write().parquet(far.toString());
    createTable("far_away", "app_id string, day string, hour string");
    box.spark.sql(
        "alter table far_away add partition (app_id='1', day='20180303', hour='02') location '%s'"
            .formatted(far));

    assertThat(box.dimjoin("run", "--day=20180303").exits(2).err())
        .contains(far.toString(), "--take-over");
    assertThat(HiveWarehouse.query("select uid from far_away")).containsExactly("theirs");

    takeOver().exits(0);
    assertThat(HiveWarehouse.query("select uid from far_away")).containsExactly("u1");
  }

  @Test
  void aPartitionThatHiveRegisteredWithUndecodedBytesIsNotDoubled() throws IOException {
    String escaped = "app_id=%E5%8C%97";
    Files.move(box.facts.resolve("app_id=1"), box.facts.resolve(escaped));
    addToOutput(escaped + "/day=20180303/hour=01", "select 'u0' uid");
    createTable("escaped", "app_id string, day string, hour string");
    box.spark.sql("msck repair table escaped");

    takeOver().exits(0);

    assertThat(HiveWarehouse.query("select app_id, uid from escaped")).containsExactly("北|u1");
  }

  private void createTable(String name, String partitions) {
    box.spark.sql(
        "create external table %s (uid string) partitioned by (%s) stored as parquet location '%s'"
            .formatted(name, partitions, box.output));
    box.job(JOB + "output { path = null, table = %s }".formatted(name));
  }

  private JobRun takeOver() {
    return box.dimjoin("run", "--day=20180303", "--take-over");
  }

  private void addToOutput(String partition, String query) {
    box.spark.sql(query).coalesce(1).write().parquet(box.output.resolve(partition).toString());
  }
}
