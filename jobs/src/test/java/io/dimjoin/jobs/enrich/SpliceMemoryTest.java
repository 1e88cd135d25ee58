package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.TextRows;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SpliceMemoryTest {
  /** The average row is small, so only the writer can find out that hour 01 is too large. */
  @Test
  void aFrequentKeyWithALargeRowIsRewritten() {
    byte[] noise = new byte[20_000];
    new Random(1).nextBytes(noise);
    String large = HexFormat.of().formatHex(noise);
    List<String> rows = new ArrayList<>(List.of("hot text=" + large));
    IntStream.range(0, 1_000).forEach(i -> rows.add("u" + i + " text=t" + i));
    Sandbox sandbox = new Sandbox();
    sandbox.addFacts(
        "app_id=1/day=20180303/hour=00", "select id as n, concat('u', id) as k from range(1000)");
    sandbox.addFacts(
        "app_id=1/day=20180303/hour=01",
        "select id as n, if(id % 2 = 0, 'hot', concat('u', id)) as k from range(600)");
    sandbox.job(
        """
        dimensions.user { table = %s, columns.text = "v:text" }
        joins = [{ dimension = user, key = k, select = ["concat(text, n) as note"] }]
        spark { "spark.dimjoin.splice.max-size" = 1m }
        """
            .formatted(TextRows.table(rows)));

    JobRun run = sandbox.dimjoin("run", "--day", "20180303").exits(0);

    assertThat(run.writers()).containsExactly("rewrite", "splice");
    assertThat(run.join(0).get("matched").asLong()).isEqualTo(1_600);
    String expected = "concat(if(k = 'hot', '%s', concat('t', n)), n)".formatted(large);
    assertThat(sandbox.rows("hour", "n", "note = " + expected))
        .hasSize(1_600)
        .doesNotHaveDuplicates()
        .allMatch(row -> row.endsWith("|true"));
  }
}
