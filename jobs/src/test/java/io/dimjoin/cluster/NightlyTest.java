package io.dimjoin.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.DimjoinException;
import io.dimjoin.DimjoinException.Kind;
import io.dimjoin.jobs.enrich.Reports;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Shared;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The retry rule of the nightly call, on real reports and a stand-in for {@code spark-submit}. */
class NightlyTest {
  static final String SCRIPT =
      Shared.PROJECT.resolve("conf/nightly.sh").toAbsolutePath().toString();

  /** In cluster mode it ends with 0 whatever happened, as a standalone master's client does. */
  private static final String SPARK_SUBMIT =
      """
      cd "$(dirname "$0")"
      echo "$*" >> calls
      try=$(($(wc -l < calls)))
      while [[ $1 != --report ]]; do shift; done
      [[ ! -f $try.json ]] || cp $try.json "${2#file:}"
      [[ $DIMJOIN_MODE == cluster ]] || exit "$(< $try.code)"
      """;

  @TempDir Path folder;

  /** Each try ends with an exit code, or its driver is lost. */
  @ParameterizedTest
  @CsvSource({
    "client, 0, 0",
    "client, 1, 1",
    "client, 2, 2",
    "client, 3, 3",
    "client, 5, 5",
    "client, 4 0, 0",
    "client, 4 5, 5",
    "client, 4 4 4, 4",
    "cluster, 0, 0",
    "cluster, 1, 1",
    "cluster, 2, 2",
    "cluster, 3, 3",
    "cluster, 5, 5",
    "cluster, 4 0, 0",
    "cluster, lost 0, 0",
    "cluster, 4 lost 5, 5",
    "cluster, lost lost lost, 4"
  })
  void retriesOnlyWhatIsUnavailable(String mode, String tries, int exitCode) throws Exception {
    String[] ends = tries.split(" ");
    for (int i = 0; i < ends.length; i++) {
      if (!ends[i].equals("lost")) {
        Files.writeString(folder.resolve((i + 1) + ".code"), ends[i]);
        Files.writeString(folder.resolve((i + 1) + ".json"), report(Integer.parseInt(ends[i])));
      }
    }

    nightly(mode, "file:" + folder).exits(exitCode);

    assertThat(Files.readAllLines(folder.resolve("calls")))
        .hasSize(ends.length)
        .doesNotHaveDuplicates()
        .allMatch(call -> call.startsWith("--deploy-mode " + mode + " --master yarn"))
        .allMatch(call -> call.matches(".* a.jar run a.conf --day 20180303 .* --only-changed"));
  }

  @Test
  void refusesReportsThatWouldStayOnTheDriversMachine() throws Exception {
    assertThat(nightly("cluster", folder.toString()).exits(2).err()).contains("is a URI");
    assertThat(folder.resolve("calls")).doesNotExist();
  }

  @Test
  void airflowRetriesOnTheSameCodeAndTheManualShowsItsTask() throws IOException {
    String dag = Files.readString(Shared.PROJECT.resolve("conf/airflow_dag.py"));

    assertThat(dag).contains("RETRY_ON = {%d}".formatted(Kind.UNAVAILABLE.exitCode()));
    String manual = Files.readString(Shared.PROJECT.resolve("docs/deploying.md"));
    assertThat(dag).contains(manual.split("```python\n")[1].split("```")[0].indent(4));
  }

  private static String report(int exitCode) {
    // A message cannot pass for the verdict.
    String message = "no\n  \"exitCode\" : 0,\n";
    Throwable failure =
        Arrays.stream(Kind.values())
            .filter(kind -> kind.exitCode() == exitCode)
            .<Throwable>map(kind -> new DimjoinException(kind, message, null))
            .findFirst()
            .orElse(exitCode == 0 ? null : new IllegalStateException(message));
    return Reports.endedBy(failure).toJson();
  }

  private JobRun nightly(String mode, String reports) throws Exception {
    SparkHome.script(folder.resolve("spark-submit"), SPARK_SUBMIT);
    SparkHome.script(folder.resolve("hadoop"), "cat \"${3#file:}\"");
    Map<String, String> settings =
        Map.of(
            "PATH",
            folder + File.pathSeparator + System.getenv("PATH"),
            "DIMJOIN_JAR",
            "a.jar",
            "DIMJOIN_MODE",
            mode,
            "DIMJOIN_REPORTS",
            reports,
            "DIMJOIN_SUBMIT_OPTS",
            "--master yarn",
            "DIMJOIN_PAUSE",
            "0");
    return new Child("nightly", settings, List.of(SCRIPT, "a.conf", "20180303", "--only-changed"))
        .await();
  }
}
