package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SecretPathTest {
  /** Stands for a secret: every environment has it. */
  private static final String SECRET = System.getenv("HOME");

  @Test
  void aValueFromTheEnvironmentInTheFactsPathIsNeitherStoredNorShown() throws IOException {
    Scene scene = new Scene(20);
    String secret = "hidden" + SECRET;
    scene.add(secret + "/" + Scene.unit(1, 1), 0, 0, 20);
    scene.add("other/" + Scene.unit(1, 1), 0, 0, 20);
    scene.job("fact.path = \"%s/hidden\"${HOME}".formatted(scene.box.facts));
    scene.run(1).exits(0);
    scene.run(1).exits(0);

    try (Stream<Path> files = Files.walk(scene.box.output)) {
      assertThat(files.filter(file -> file.toString().endsWith(".json")))
          .isNotEmpty()
          .allSatisfy(file -> assertThat(file).content().doesNotContain(secret));
    }
    scene.job("fact.path = \"%s/other\"".formatted(scene.box.facts));
    assertThat(scene.run(1).exits(2).err()).contains("hidden${HOME}").doesNotContain(secret);

    scene.job("fact.path = \"%s/%s\"".formatted(scene.box.facts, secret));
    scene.run(1).exits(0);
  }
}
