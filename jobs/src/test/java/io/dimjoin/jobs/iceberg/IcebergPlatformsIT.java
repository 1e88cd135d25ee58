package io.dimjoin.jobs.iceberg;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.IcebergTables;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.SparkLine;
import io.dimjoin.testing.Submitted;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The jar on each release of Iceberg and Spark, with the runtime passed as a user passes it. */
@Tag("platforms")
class IcebergPlatformsIT {
  /** Two seeds in a row use both the Hadoop and the Hive catalog. */
  @ParameterizedTest
  @CsvSource({
    "SPARK_3, , 2, 3, 'Spark 3.5.*Iceberg 1.7'",
    "SPARK_3, 3.5_2.12, 3, 12, 'Spark 3.5.*Iceberg 1.12'",
    "SPARK_41, 4.1_2.13, 3, 16, 'Spark 4.1.*Iceberg 1.12'"
  })
  void randomTablesGiveTheRowsOfThePlainJoin(
      SparkLine spark, String newest, String format, String seed, String versions)
      throws Exception {
    Path runtime =
        newest == null
            ? IcebergTables.runtime()
            : Shared.PROJECT
                .resolve("jobs/target/iceberg/iceberg-spark-runtime-" + newest + ".jar")
                .toAbsolutePath();
    String jars = Submitted.jarWith(RandomTables.class) + "," + runtime;
    JobRun run =
        Submitted.start(
                spark,
                List.of("--class", RandomTables.class.getName(), "--jars", jars),
                System.getProperty("seed", seed),
                System.getProperty("tables", "2"),
                format)
            .await()
            .exits(0);
    assertThat(run.out()).containsPattern(versions + ".*avro.*orc.*rewrite");
  }

  @Test
  void aJobSaysThatTheRuntimeIsMissing() throws Exception {
    Path job = Shared.folder("job").resolve("job.conf");
    Files.writeString(
        job,
        """
        fact.table = ice.db.events
        dimensions.users { query = "select 1 id, 2 age", key = id }
        joins = [{ dimension = users, key = id, select = [age] }]
        output.table = ice.db.events
        """);
    assertThat(Submitted.start("run", job.toString(), "--day=20180301").await().exits(2).err())
        .contains("needs Iceberg", "--jars");
  }
}
