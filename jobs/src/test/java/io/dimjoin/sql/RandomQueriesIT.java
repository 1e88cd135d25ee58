package io.dimjoin.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.SparkLine;
import io.dimjoin.testing.Submitted;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The same jar's rules and operators on Spark 4 and Scala 2.13, where ANSI mode is the default. */
@Tag("platforms")
class RandomQueriesIT {
  @Test
  void giveTheRowsOfAnInMemoryCopyOnSpark4() throws Exception {
    String queries = System.getProperty("queries", "40");
    String seed = System.getProperty("seed", "1000");

    String out =
        Submitted.start(SparkLine.SPARK_4, Comparison.class, ModelInHBase.load(), seed, queries)
            .await()
            .exits(0)
            .out();

    assertThat(out).containsPattern("Spark 4\\S+: \\d\\d+ plans had a lookup");
  }
}
