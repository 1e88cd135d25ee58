package io.dimjoin.docs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.Python;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.Submitted;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import java.util.zip.Adler32;
import org.apache.spark.sql.api.java.UDF1;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Submits the Python package's tests, which also run the manual's programs, to a real PySpark. */
@Tag("platforms")
class PySparkIT {
  private static final Path PROJECT = Shared.PROJECT.toAbsolutePath();

  /** The Python tests register it. */
  public static final class LowerCase implements UDF1<String, String> {
    private static final long serialVersionUID = 1L;

    @Override
    public String call(String text) {
      return text.toLowerCase(Locale.ROOT);
    }
  }

  @Test
  void passesItsOwnTests() throws IOException, InterruptedException {
    Sandbox box = new Sandbox();
    box.addFacts("app_id=1/day=20180303/hour=01", "select explode(array('d1', 'd2', null)) tmp_id");
    box.job(
        """
        dimensions.device { table = %s, columns.city = "v:city" }
        joins = [{ dimension = device, key = tmp_id, select = [city] }]
        """
            .formatted(TextRows.table("d1 city=Xian")));
    Adler32 checksum = new Adler32();
    checksum.update("d1".getBytes(UTF_8));
    String salted = TextRows.table("\\x%02Xd1 city=Salted".formatted(checksum.getValue() % 16));

    String output =
        submit(
            box.folder,
            "--jars=" + Submitted.JAR + "," + Submitted.jarWith(LowerCase.class),
            "--py-files=" + Submitted.JAR,
            PROJECT.resolve("jobs/src/test/resources/python/job_test.py"),
            box.jobFile,
            box.facts,
            box.output,
            salted,
            PROJECT.resolve("docs/python.md"));

    assertThat(output).containsPattern("Ran [1-9]\\d* tests").contains("\nOK\n");
  }

  @Test
  void saysThatTheJarIsMissing() throws IOException, InterruptedException {
    Path folder = Shared.folder("pyspark");
    Path program =
        Files.writeString(
            folder.resolve("program.py"),
            """
            from dimjoin import Job
            from pyspark.sql import SparkSession
            Job(SparkSession.builder.getOrCreate(), "job.conf")
            """);

    assertThat(submit(folder, "--py-files=" + Submitted.JAR, program))
        .contains("DimjoinError: Spark does not have dimjoin's classes. Add --jars dimjoin.jar.");
  }

  /** Returns all that the application has printed. */
  private static String submit(Path folder, Object... arguments)
      throws IOException, InterruptedException {
    Path home = Python.sparkHome();
    Path output = folder.resolve("printed");
    List<String> command =
        Stream.concat(
                Stream.of(
                    home.resolve("bin/spark-submit"),
                    "--master=local[2]",
                    "--conf=spark.ui.enabled=false",
                    "--conf=spark.driver.host=127.0.0.1",
                    "--conf=spark.log.level=ERROR",
                    "--conf=spark.local.dir=" + folder,
                    "--driver-java-options=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"),
                Stream.of(arguments))
            .map(String::valueOf)
            .toList();
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile());
    builder
        .environment()
        .keySet()
        .removeIf(name -> name.matches("(PYSPARK|SPARK|HADOOP|HBASE)_.*"));
    builder.environment().put("SPARK_HOME", home.toString());
    builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    builder.environment().put("PYSPARK_PYTHON", Python.executable());
    Process process = builder.start();
    try {
      assertThat(process.waitFor(5, TimeUnit.MINUTES)).as("it ends; see %s", output).isTrue();
    } finally {
      process.descendants().forEach(ProcessHandle::destroyForcibly);
      process.destroyForcibly();
    }
    return Files.readString(output);
  }
}
