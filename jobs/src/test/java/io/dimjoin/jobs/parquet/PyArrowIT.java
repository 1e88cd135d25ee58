package io.dimjoin.jobs.parquet;

import static io.dimjoin.jobs.parquet.TestFiles.HOUR;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.Python;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** pyarrow and pandas read the same types and values from the output as from their own files. */
@Tag("platforms")
class PyArrowIT {
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void readsBackWhatItWrote(int seed) throws Exception {
    Sandbox box = new Sandbox();
    Path source = Files.createDirectories(box.facts.resolve(HOUR)).resolve("a.parquet");
    Path written = box.output.resolve(HOUR);
    python("write", source, seed);
    TestFiles.job(
        box,
        """
        fact.drop = [secret]
        joins = [{ dimension = d, key = k, select = [
          city, "date'1500-01-01' as since", "timestamp_seconds(id) as seen", "map('a', array(id)) as tags"
        ] }]
        """);

    box.dimjoin("run", "--day=20180303").exits(0);
    python("check", source, written, 1);

    box.dimjoin("run", "--day=20180303", "--set=spark.dimjoin.splice.max-size=0").exits(0);
    python("check", source, written, 1);

    box.dimjoin("run", "--day=20180303", "--set=fact.where=id % 7 = 0", "--accept-loss").exits(0);
    python("check", source, written, 7);
  }

  private static void python(Object... arguments) throws IOException, InterruptedException {

    List<String> command =
        new ArrayList<>(
            List.of(
                Python.executable(),
                Shared.PROJECT.resolve("jobs/src/test/resources/pyarrow/facts.py").toString()));
    Stream.of(arguments).map(String::valueOf).forEach(command::add);
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
  }
}
