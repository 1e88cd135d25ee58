package io.dimjoin.jobs.parquet;

import static io.dimjoin.jobs.parquet.TestFiles.HOUR;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.Sandbox;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PageChecksumTest {
  private final Sandbox box = new Sandbox();

  @ParameterizedTest
  @CsvSource({"value-1, fact.where=id > 0", "u1, fact.where=null"})
  void aDamagedPageThatIsDecodedIsRefused(String text, String setting) throws IOException {
    box.spark
        .range(0, 3, 1, 1)
        .selectExpr("id", "concat('u', id) as k", "concat('value-', id) as v")
        .write()
        .option("compression", "uncompressed")
        .option("parquet.enable.dictionary", false)
        .parquet(box.facts.resolve(HOUR).toString());
    Path file = TestFiles.dataFiles(box.facts).get(0);
    byte[] bytes = Files.readAllBytes(file);
    bytes[new String(bytes, StandardCharsets.ISO_8859_1).indexOf(text) + text.length() - 1] = '0';
    TestFiles.replace(file, bytes);
    TestFiles.job(box, "");

    assertThat(box.dimjoin("run", "--day=20180303", "--set", setting).exits(5).err())
        .contains(file.getFileName().toString(), "checksum");
    assertThat(box.output.resolve("app_id=1")).doesNotExist();
  }
}
