package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class StrayFilesTest {
  @Test
  void skipsWhatCannotHoldRowsAndRefusesTheRest() throws IOException {
    Scene scene = new Scene(20);
    Path facts = scene.box.facts;
    Path data = Path.of(scene.add("app=1/dt=20180301", 0, 0, 10).toUri());
    scene.add("app=1/dt=20180301", 1, 10, 20);
    for (String empty :
        List.of("app=1/tmp/a", "app=9/tmp", "app=8", "app=1/dt=20180301/hour=00/m=5")) {
      Files.createDirectories(facts.resolve(empty));
    }
    for (String text : List.of("schema.avsc", "app=8/README", "app=1/dt=20180301/notes")) {
      Files.writeString(facts.resolve(text), "{}");
    }

    scene.run(1).exits(0);
    assertThat(scene.box.result().count()).isEqualTo(20);

    Path stray = Files.copy(data, facts.resolve("000000_0"));
    assertThat(scene.run(1).exits(2).err()).contains("000000_0 is a file");
    Files.move(stray, facts.resolve("app=1/tmp/a/000000_0"));
    assertThat(scene.run(1).exits(2).err()).contains("app=1/tmp is a directory");
  }
}
