package io.dimjoin.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.Shared;
import java.io.IOException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class RandomQueriesTest {
  private static final int QUERIES = Integer.getInteger("queries", 60);

  private static Comparison comparison;

  @BeforeAll
  static void load() throws IOException {
    comparison = new Comparison(Plans.session(), ModelInHBase.load(), Shared.folder("queries"));
  }

  @Test
  void giveTheRowsOfAnInMemoryCopy() {
    assertThat(comparison.random(Integer.getInteger("seed", 0), QUERIES))
        .isGreaterThan(QUERIES / 3);
  }

  @Test
  void aListOf200000KeysPlansAndRuns() {
    comparison.longKeyList();
  }
}
