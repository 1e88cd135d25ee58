package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A writer guesses the type of a column that has no values, so that type decides nothing. */
class NullColumnsTest {
  private final Scene scene = new Scene(2);

  NullColumnsTest() throws IOException {}

  private void add(int day, int hour, String column) {
    scene.box.addFacts(
        Scene.unit(1, day) + "/hour=0" + hour, "select 'u00001' uid, " + column + " c");
  }

  @Test
  void aTypeThatIsPublishedStaysUntilABackfillGivesAnother() {
    add(1, 0, "double(null)");
    add(2, 0, "'x'");

    scene.run(1).exits(0);
    assertThat(scene.box.rows("typeof(c)", "c")).containsExactly("double|null");
    assertThat(scene.run(2).exits(5).err()).contains("backfill all published days");
    scene.backfill(1, 2).exits(0);
    scene.run(1).exits(0);

    assertThat(scene.box.rows("c")).containsExactly("null", "x");
  }

  @Test
  void expressionsSeeTheTypeOfTheDaysThatHaveValues() {
    scene.job(
        "joins = [{ dimension = users, key = uid, select = [city, \"coalesce(c, 0) as n\"] }]");
    add(1, 0, "7");
    add(2, 0, "double(null)");

    scene.run(1).exits(0);
    scene.run(2).exits(0);
    assertThat(scene.box.rows("c", "n")).containsExactly("7|7", "null|0");

    scene.backfill(1, 2).exits(0);
    assertThat(scene.box.rows("c", "n")).containsExactly("7|7", "null|0");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          array(int(null)) | array('a') | [null] | ["a"]
          named_struct('a', 1, 'B', double(null)) | named_struct('a', 2, 'b', array(true)) | {"a":1} | {"a":2,"B":[true]}
          cast(map() as map<int,int>) | map('k', 'v') | {} | {"k":"v"}
          """)
  void aNestedFieldTakesTheTypeOfOtherFiles(String nulls, String values, String a, String b) {
    scene.job("joins = [{ dimension = users, key = uid, select = [city, \"to_json(c) as j\"] }]");
    add(1, 0, nulls);
    add(1, 1, values);
    add(2, 0, nulls);

    scene.run(1).exits(0);
    scene.run(2).exits(0);

    assertThat(scene.box.rows("to_json(c)", "j"))
        .containsExactlyInAnyOrder(a + "|" + a, a + "|" + a, b + "|" + b);
  }
}
