package io.dimjoin;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.SparkLine;
import io.dimjoin.testing.Submitted;
import io.dimjoin.testing.TextRows;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The shipped jar, loaded by Spark's own class loader. */
class SubmitIT {

  @Test
  void runsAJobOnSpark3() throws Exception {
    runAJob(SparkLine.SPARK_3, "KryoSerializer");
  }

  @Test
  @Tag("platforms")
  void runsAJobOnSpark4() throws Exception {
    runAJob(SparkLine.SPARK_4, "JavaSerializer");
  }

  /** Spark cannot start with this listener, so whatever succeeds here has not waited for it. */
  @Test
  @Tag("platforms")
  void readsDirectoriesFootersAndHBaseWithoutSpark() throws Exception {
    List<String> noSpark = List.of("--conf", "spark.extraListeners=no.SuchListener");
    Sandbox box = new Sandbox();
    box.addFacts("day=20180303", "select 'u1' uid");
    box.addFacts("day=20180304", "select 'u1' uid, 1 n");
    box.addFacts("day=20180305", "select 'u1' uid, array(1) n");
    box.job(
        """
        dimensions.users { table = %s, columns.age { cell = "v:age", type = int } }
        joins = [{ dimension = users, key = uid, select = [age] }]
        """
            .formatted(TextRows.table("u1 age=042")));
    String job = box.jobFile.toString();
    box.dimjoin("run", "--day=20180303").exits(0);

    assertThat(Submitted.start(noSpark, "lookup", job, "users", "u1").await().exits(0).out())
        .contains("age int = 42");
    assertThat(
            Submitted.start(noSpark, "status", job, "--from=20180303", "--to=20180304")
                .await()
                .exits(0)
                .out())
        .contains("days: 1 done, 1 missing");
    assertThat(
            Submitted.start(noSpark, "backfill", job, "--from=20180304", "--to=20180305")
                .await()
                .exits(5)
                .err())
        .as("a conflict between footers")
        .contains("array<int>");
    JobRun needsSpark = Submitted.start(noSpark, "run", job, "--day=20180304").await();
    assertThat(needsSpark.exitCode()).isNotZero();
    assertThat(needsSpark.err()).contains("SuchListener");
  }

  /** The second day reuses the first one's broadcast; the second join is too large for one. */
  private static void runAJob(SparkLine spark, String serializer) throws Exception {
    Sandbox box = new Sandbox();
    String table = TextRows.table("u1 city=Harbin", "u2 city=Xian bio=" + "x".repeat(20_000));
    box.addFacts("day=20180303", "select * from values ('u1'), ('u3'), (null) t(user)");
    box.addFacts("day=20180304", "select * from values ('u1'), ('u2') t(user)");
    box.job(
        """
        fact.partition-by = [day]
        dimensions.users { table = %s, columns { city = "v:city", bio = "v:bio" } }
        joins = [
          { dimension = users, key = "fact.user", select = [city] }
          { dimension = users, as = profile, key = "fact.user", select = ["length(bio) as size"] }
        ]
        broadcast.max-size = 10k
        spark { "spark.dimjoin.batch-size" = 1, "spark.sql.shuffle.partitions" = 2 }
        """
            .formatted(table));

    JobRun run =
        Submitted.start(
                spark,
                List.of("--conf", "spark.serializer=org.apache.spark.serializer." + serializer),
                "backfill",
                box.jobFile.toString(),
                "--from=20180303",
                "--to=20180304")
            .await()
            .exits(0);

    assertThat(box.rows("day", "user", "city", "size"))
        .containsExactly(
            "20180303|null|null|null",
            "20180303|u1|Harbin|null",
            "20180303|u3|null|null",
            "20180304|u1|Harbin|null",
            "20180304|u2|Xian|20000");
    assertThat(run.join(0).get("keysRead").asInt()).isEqualTo(3);
    assertThat(run.join(1).get("shuffled").asBoolean()).isTrue();
  }
}
