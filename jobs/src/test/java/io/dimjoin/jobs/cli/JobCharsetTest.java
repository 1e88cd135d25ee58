package io.dimjoin.jobs.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.TextRows;
import java.util.List;
import org.junit.jupiter.api.Test;

/** In GBK, 北京 is B1 B1 BE A9, and 億 is 83 7C, whose second byte is also a |. */
class JobCharsetTest {
  private final String table =
      TextRows.table(
          "%1$s city=%1$s %1$s=entry list=\\x83||a".formatted("\\xB1\\xB1\\xBE\\xA9"),
          "? city=wrong",
          "a city=Xian");

  private Sandbox job(String dimension, String join) {
    Sandbox job = new Sandbox();
    job.addFacts("app_id=1/day=20180303/hour=01", "select explode(array('北京', '😀', 'a')) id");
    job.job(
        "dimensions.d { table = %s, %s }\njoins = [{ dimension = d, %s }]"
            .formatted(table, dimension, join));
    return job;
  }

  @Test
  void bytesThatAreNotTextAreABadCell() {
    Sandbox job = job("columns.city = \"v:city\"", "key = \"unhex('B1B1BEA9')\", select = [city]");
    assertThat(job.dimjoin("run", "--day", "20180303").exits(5).err())
        .contains("valid UTF-8", "charset");
  }

  @Test
  void aJobReadsCellsQualifiersAndKeysInItsCharset() {
    for (String keys : List.of("", ", keys = [北京, 😀, a]")) {
      Sandbox job =
          job(
              "charset = GBK, item-separator = \"|\", columns { city = \"v:city\", all = \"v:\", list { cell = \"v:list\", type = \"array<string>\" } }",
              "key = id, select = [city, \"d.all['北京'] as entry\", list]" + keys);
      job.dimjoin("run", "--day", "20180303").exits(0);
      assertThat(job.rows("id", "city", "entry", "list[0]"))
          .containsExactly("a|Xian|null|null", "北京|北京|entry|億", "😀|null|null|null");
    }
  }

  @Test
  void anUnknownCharsetIsRefused() {
    assertThat(
            job("charset = GKB, columns.city = \"v:city\"", "key = id, select = [city]")
                .dimjoin("check")
                .exits(2)
                .err())
        .contains("'GKB' is not a charset");
  }

  @Test
  void binaryNeedsItsEncoding() {
    for (String column :
        List.of(
            "cell = \"v:city\", type = binary", "cell = \"v:\", type = \"map<string,binary>\"")) {
      assertThat(
              job("columns.c { " + column + " }", "key = id, select = [c]")
                  .dimjoin("check")
                  .exits(2)
                  .err())
          .contains("needs an encoding");
    }
  }
}
