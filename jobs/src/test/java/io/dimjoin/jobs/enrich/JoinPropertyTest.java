package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.ConfigUtil;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.TextRows;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Jobs of every shape give the rows and the counts of the plain SQL join, and pay by the key. */
class JoinPropertyTest {
  private static final int ROWS = 3_000;
  private static final AtomicInteger CALLS = new AtomicInteger();

  /** Rows of the one dimension, which every join uses under a name of its own. */
  private static final String DIMENSION =
      "select concat('k', id) as row_key, if(id % 7 = 0, null, concat('c', id % 11)) as city, id % 13 as score, concat('k', id * 3 % 500) as next from range(400)";

  // In these, # is the join's own name and @ that of an earlier one.
  private static final List<String> KEYS =
      List.of(
          "a",
          "b",
          "concat('k', amount % 450)",
          "concat('k', cast(hour as int) * 7)",
          "@.next",
          "if(amount % 2 = 0, @.next, b)");
  private static final List<String> RESULTS =
      List.of(
          "#.city",
          "#.score",
          "#.score > 5",
          "cast(#.score / 3 as decimal(9, 2))",
          "cast(#.score / 7 as float)",
          "date_add(date'2018-03-03', cast(#.score as int))",
          "array(#.city, #.next)",
          "named_struct('n', #.score)",
          "coalesce(#.city, a)",
          "#.score + amount",
          "concat(#.city, @.city)",
          "if(rand() < 2, #.next, null)");
  private static final List<String> TYPES =
      List.of("left", "left", "left", "left", "inner", "semi", "anti");

  private static final Sandbox BOX = new Sandbox();
  private static String table;

  @BeforeAll
  static void makeData() {
    table =
        TextRows.table(
            BOX
                .spark
                .sql(DIMENSION)
                .selectExpr(
                    "concat_ws(' ', row_key, concat('city=', city), concat('score=', score), concat('next=', next))")
                .collectAsList()
                .stream()
                .map(row -> row.getString(0))
                .toList());
    for (int hour = 0; hour < 3; hour++) {
      BOX.spark
          .range(hour * ROWS / 3, (hour + 1) * ROWS / 3, 1, 1)
          .selectExpr(
              "id",
              "if(id % 17 = 0, null, concat('k', pmod(hash(id), 430))) as a",
              "concat('k', pmod(hash(id, 1), 20) * 21) as b",
              "pmod(hash(id, 2), 1000) as amount")
          .write()
          .option("parquet.block.size", 4096)
          .parquet(BOX.facts.resolve("app_id=1/day=20180303/hour=0" + hour).toString());
    }
  }

  static IntStream seeds() {
    return IntStream.range(0, Integer.getInteger("seeds", 10));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void equalsThePlainSqlJoin(int seed) {
    Random random = new Random(seed * 7919L);
    String where = random.nextInt(3) == 0 ? "amount % 5 > 0" : "true";
    List<String> joins = new ArrayList<>();
    List<String> names = new ArrayList<>(List.of("id", "amount"));
    List<String> values = new ArrayList<>(names);
    List<String> readable = new ArrayList<>();
    List<String> counts = new ArrayList<>();
    String from = "(select * from property_facts where %s)".formatted(where);
    for (int join = 0, count = 1 + random.nextInt(4); join < count; join++) {
      String name = "j" + join;
      String type = TYPES.get(random.nextInt(TYPES.size()));
      String key = pick(KEYS, name, readable, random);
      String on = " join property_dimension %s on %s = %s.row_key".formatted(name, key, name);
      counts.add(
          "select count(%s.row_key) matched, count(%s) - count(%1$s.row_key) missed from %s left %s"
              .formatted(name, key, from, on));
      from += " " + type + on;
      List<String> select = new ArrayList<>();
      if (type.equals("left") || type.equals("inner")) {
        for (int result = random.nextInt(4); result >= 0; result--) {
          values.add(pick(RESULTS, name, readable, random));
          names.add("r" + names.size());
          select.add(
              ConfigUtil.quoteString(
                  values.get(values.size() - 1) + " as " + names.get(names.size() - 1)));
        }
        readable.add(name);
      }
      joins.add(join(name, type, key, select));
    }
    String settings =
        (where.equals("true") ? "" : "fact.where = \"%s\"\n".formatted(where))
            + (seed % 2 == 0 ? "" : "broadcast.max-size = 1k\n")
            + (seed % 3 == 0 ? "" : "spark { \"spark.dimjoin.splice.max-size\" = 16k }\n");
    Sandbox box = job(joins, settings);

    JobRun run = box.dimjoin("run", "--day", "20180303").exits(0);

    box.spark.read().parquet(BOX.facts.toString()).createOrReplaceTempView("property_facts");
    box.spark.sql(DIMENSION).createOrReplaceTempView("property_dimension");
    List<String> expected =
        TextRows.lines(
            box.spark.sql("select %s from %s".formatted(String.join(", ", values), from)));
    assertThat(expected.isEmpty() ? expected : box.rows(names.toArray(String[]::new)))
        .as("%s", joins)
        .isEqualTo(expected);
    assertThat(run.out()).contains("%,d written".formatted(expected.size()));
    for (int join = 0; join < joins.size(); join++) {
      Row plain = box.spark.sql(counts.get(join)).first();
      assertThat(run.join(join).get("matched").asLong()).isEqualTo(plain.getLong(0));
      assertThat(run.join(join).get("missed").asLong()).isEqualTo(plain.getLong(1));
    }
  }

  @Test
  void whatDependsOnlyOnTheKeyIsWorkedOutOnceForEachKeyOfATask() {
    BOX.spark
        .udf()
        .register(
            "counted",
            (UDF1<String, String>) text -> CALLS.incrementAndGet() + ":" + text,
            DataTypes.StringType);
    Sandbox box =
        job(
            List.of(
                join(
                    "one",
                    "left",
                    "b",
                    List.of(
                        "\"counted(city) as counted\"",
                        "\"score + amount as sum\"",
                        "\"uuid() as id2\"",
                        "\"input_file_name() as file\"")),
                join("other", "left", "a", List.of("city"))),
            "");

    box.dimjoin("run", "--day", "20180303").exits(0);

    assertThat(CALLS).hasValueBetween(20, 3 * 20);
    assertThat(box.rows("id2")).hasSize(ROWS).doesNotHaveDuplicates();
    assertThat(box.rows("contains(file, concat('/facts/app_id=1/day=20180303/hour=', hour))"))
        .containsOnly("true");
  }

  /** The last key fails on the rows that the join before it drops. */
  @Test
  void manyInnerJoinsDoNotEachWaitForTheOthers() {
    List<String> joins = new ArrayList<>();
    IntStream.range(0, 6)
        .forEach(
            join ->
                joins.add(
                    join("j" + join, "semi", "concat('k', amount % 39" + join + ")", List.of())));
    joins.add(join("some", "semi", "if(amount > 0, 'k1', 'none')", List.of()));
    joins.add(join("last", "inner", "concat('k', 399 div amount)", List.of("score")));
    Sandbox box = job(joins, "");
    int jobsBefore = box.spark.sparkContext().dagScheduler().numTotalJobs();

    box.dimjoin("run", "--day", "20180303").exits(0);

    // Each join takes two jobs to load and one to broadcast. Three passes add a few.
    assertThat(box.spark.sparkContext().dagScheduler().numTotalJobs() - jobsBefore)
        .isLessThan(3 * joins.size() + 10);
    assertThat(box.rows("id"))
        .hasSizeLessThan(ROWS)
        .isEqualTo(
            TextRows.lines(Sandbox.read(BOX.facts.toString()).where("amount > 0").select("id")));
  }

  private static String pick(List<String> all, String own, List<String> earlier, Random random) {
    List<String> possible =
        all.stream().filter(sql -> !earlier.isEmpty() || !sql.contains("@")).toList();
    return possible
        .get(random.nextInt(possible.size()))
        .replace("#", own)
        .replace("@", earlier.isEmpty() ? "" : earlier.get(random.nextInt(earlier.size())));
  }

  private static String join(String name, String type, String key, List<String> select) {
    return "{ as = %s, dimension = d, type = %s, key = \"%s\", %s min-match-rate = 0 }"
        .formatted(name, type, key, select.isEmpty() ? "" : "select = " + select + ",");
  }

  private static Sandbox job(List<String> joins, String settings) {
    Sandbox box = new Sandbox();
    box.job(
        """
        fact.path = %s
        dimensions.d { table = %s, columns { city = "v:city", next = "v:next", score { cell = "v:score", type = bigint } } }
        joins = [%s]
        %s
        """
            .formatted(
                ConfigUtil.quoteString(BOX.facts.toString()),
                table,
                String.join("\n", joins),
                settings));
    return box;
  }
}
