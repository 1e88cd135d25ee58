package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import org.junit.jupiter.api.Test;

/** Two runs that change the columns of one Hive table. */
class HiveColumnsTest {
  @Test
  void aColumnThatAnotherRunHasAddedIsNotRetyped() throws Exception {
    Sandbox box = new Sandbox();
    String users = TextRows.table("u1 n=7");
    box.addFacts("day=20180301", "select 'u1' uid");
    box.addFacts("day=20180302", "select 'u1' uid");
    box.job(
        """
        dimensions.d { table = %s, columns { n = "v:n" } }
        joins = [{ dimension = d, key = uid, select = [n] }]
        output { path = null, table = two_types }
        """
            .formatted(users));
    String asInt = "--set=joins.d.select=[\"cast(n as int) as n\"]";
    Tripwire wire =
        Tripwire.after(
            0, Shared.hbase(), users, () -> box.dimjoin("run", "--day=20180301", asInt).exits(0));

    JobRun second = box.dimjoin("run", "--day=20180302");

    wire.assertTripped();
    assertThat(second.exits(5).err()).contains("'n' is int");
    assertThat(TextRows.lines(box.spark.newSession().sql("select typeof(n), n from two_types")))
        .containsExactly("int|7");
  }
}
