package io.dimjoin.docs;

import static org.apache.hadoop.hbase.util.Bytes.toBytes;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.Submitted;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles the programs in the Java manual, and submits them with the built jar. */
class JavaExampleIT {
  @TempDir Path folder;

  @Test
  void joinsAndLooksUp() throws IOException, InterruptedException {
    TableName name = Shared.hbase().createTable("java_example", "v");
    try (Table table = Shared.hbase().connection().getTable(name)) {
      table.put(
          new Put(toBytes("d1"))
              .addColumn(toBytes("v"), toBytes("city"), toBytes("北京"))
              .addColumn(toBytes("v"), toBytes("score"), toBytes("7")));
    }
    String events = folder.resolve("events").toString();
    Shared.spark()
        .sql("select * from values (1, 'd1'), (2, 'd2'), (3, null), (4, 'd1') t(n, tmp_id)")
        .write()
        .parquet(events);

    List<String> options =
        List.of(
            "--class=DeviceCities",
            "--jars=" + compileExample("DeviceCities"),
            "--conf=spark.serializer=org.apache.spark.serializer.KryoSerializer");
    try (Submitted submitted =
        Submitted.start(
            options, Shared.hbase().quorum(), name.toString(), events, folder.toString())) {
      submitted.await().exits(0);
    }

    assertThat(rows("enriched"))
        .containsExactlyInAnyOrder(
            "[1,d1,北京,7]", "[2,d2,null,null]", "[3,null,null,null]", "[4,d1,北京,7]");
    assertThat(rows("cities")).containsExactlyInAnyOrder("[北京]", "[北京]", "[unknown]", "[unknown]");
  }

  @Test
  void runsAJobAndEnrichesADataset() throws IOException, InterruptedException {
    Sandbox box = new Sandbox();
    box.addFacts("app_id=1/day=20180303/hour=01", "select explode(array('d1', 'd2')) tmp_id");
    box.job(
        """
        dimensions.device { table = %s, columns.city = "v:city" }
        joins = [{ dimension = device, key = tmp_id, select = [city] }]
        """
            .formatted(TextRows.table("d1 city=Xian")));

    List<String> options = List.of("--class=Nightly", "--jars=" + compileExample("Nightly"));
    try (Submitted submitted = Submitted.start(options, box.jobFile.toString(), "20180303")) {
      assertThat(submitted.await().exits(0).out()).contains("2 rows written", "|    d1|Xian|");
    }

    assertThat(box.rows("tmp_id", "city")).containsExactly("d1|Xian", "d2|null");
  }

  private Path compileExample(String name) throws IOException {
    String manual = Files.readString(Shared.PROJECT.resolve("docs/java.md"));
    Path source =
        Files.writeString(
            folder.resolve(name + ".java"),
            Stream.of(StringUtils.substringsBetween(manual, "```java\n", "```"))
                .filter(program -> program.contains("class " + name))
                .findFirst()
                .orElseThrow());
    String classes = folder.resolve("classes").toString();
    Path jar = folder.resolve("my-job.jar");
    String classPath = System.getProperty("java.class.path");
    run("javac", "-proc:none", "-cp", classPath, "-d", classes, source.toString());
    run("jar", "-cf", jar.toString(), "-C", classes, ".");
    return jar;
  }

  private static void run(String tool, String... arguments) {
    assertThat(ToolProvider.findFirst(tool).orElseThrow().run(System.out, System.err, arguments))
        .as(tool)
        .isZero();
  }

  private List<String> rows(String table) {
    return Shared.spark().read().parquet(folder.resolve(table).toString()).collectAsList().stream()
        .map(Row::toString)
        .toList();
  }
}
