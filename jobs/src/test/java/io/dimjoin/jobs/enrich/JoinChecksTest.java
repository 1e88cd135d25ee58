package io.dimjoin.jobs.enrich;

import static io.dimjoin.jobs.enrich.Scene.unit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.api.Test;

/** No green run full of nulls. */
class JoinChecksTest {
  private static final String AGE = "dimensions.users.columns.age = \"v:age\"";

  private final Scene scene = new Scene(200);

  JoinChecksTest() throws IOException {}

  private static String join(String settings) {
    return "joins = [{ dimension = users, key = uid, %s }]".formatted(settings);
  }

  @Test
  void aHundredKeysOfAUnitThatAllMissAreRefusedBeforePublishing() throws IOException {
    scene.add(unit(1, 1), 0, 0, 100);
    scene.add(unit(2, 1), 0, 40, 140);
    scene.run(1).exits(0);
    Map<Path, String> before = scene.digests(".");

    JobRun run = scene.run(1, "--set=joins.users.key=upper(uid)", "--keep-going").exits(5);

    assertThat(run.err()).contains(unit(1, 1), "asked for:    'U00000'", "table: 'u00000'");
    assertThat(run.states().values()).containsOnly("refused");
    assertThat(scene.digests(".")).isEqualTo(before);
  }

  @Test
  void eachUnitIsJudgedAloneByItsDistinctKeys() throws IOException {
    scene.add(unit(1, 1), 0, 500, row -> Scene.uid(1_000 + row % 99));
    scene.add(unit(1, 2), 0, 1_000, 1_100);
    scene.add(unit(1, 3), 0, 1_000, 1_100);
    scene.add(unit(2, 3), 0, 0, 1);

    JobRun run = scene.backfill(1, 3, "--keep-going").exits(5);

    assertThat(run.states()).contains(entry(unit(1, 2), "refused"), entry(unit(1, 3), "refused"));
    assertThat(scene.published()).containsOnlyKeys(unit(1, 1), unit(2, 3));
  }

  @Test
  void missesAreExpectedOfAnAntiJoinListedKeysAndARateOfZero() {
    scene.add(unit(1, 1), 0, 1_000, 1_100);
    for (String settings :
        List.of(
            "type = anti",
            "select = [city], keys = [u00001]",
            "select = [city], min-match-rate = 0")) {
      scene.job(join(settings));
      assertThat(scene.run(1).exits(0).report().get("rowsWritten").asInt()).isEqualTo(100);
    }
  }

  @Test
  void anInnerJoinThatWouldEmptyTheDayIsRefusedToo() {
    scene.add(unit(1, 1), 0, 1_000, 1_100);
    scene.job(join("select = [city], type = inner"));

    assertThat(scene.run(1).exits(5).err()).contains("none of its 100 keys");
  }

  @Test
  void aCellThatAHundredFoundRowsLackIsRefusedUnlessOptional() throws IOException {
    scene.add(unit(1, 1), 0, 0, 99);
    scene.add(unit(1, 2), 0, 0, 100);
    scene.job(AGE, join("select = [city, age]"));

    assertThat(scene.backfill(1, 2).exits(5).err()).contains(unit(1, 2), "v:age", "have: v:city");
    assertThat(scene.published()).containsOnlyKeys(unit(1, 1));

    scene.job(
        "dimensions.users.columns.age { cell = \"v:age\", optional = true }",
        join("select = [city, age]"));
    assertThat(scene.run(2).exits(0).out()).contains("null throughout: age");

    TextRows.put(scene.table, List.of("u00099 age=30"));
    scene.job(AGE, join("select = [city, age]"));
    assertThat(scene.run(2).exits(0).join(0).get("nullColumns")).isEmpty();
  }

  @Test
  void theRateIsOfRowsWithAKeyInEachUnitThatIsLargeEnough() throws IOException {
    scene.add(unit(1, 1), 0, 110, 210);
    scene.add(unit(1, 1), 1, 50, row -> row % 2 == 0 ? null : "");
    scene.add(unit(2, 1), 0, 111, 211);
    scene.add(unit(3, 1), 0, 190, 289);
    scene.add(unit(4, 1), 0, 100, row -> null);
    scene.job(join("select = [city], min-match-rate = 0.9"));

    JobRun run = scene.run(1, "--keep-going").exits(5);

    assertThat(run.err()).contains(unit(2, 1), "89 of 100 rows with a key matched (89.0%)");
    assertThat(scene.published()).containsOnlyKeys(unit(1, 1), unit(3, 1));
    assertThat(scene.run(1, "--set=joins.users.min-rows=99").exits(5).states())
        .contains(entry(unit(3, 1), "refused"));
  }
}
