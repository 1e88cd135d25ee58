package io.dimjoin.jobs.analysis;

import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.jobs.analysis.BoundJob.BoundJoin;
import io.dimjoin.jobs.config.FactSpec;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.MistakeList;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NameResolverTest {
  private static final List<String> FACT = List.of("Tmp_Id", "city", "geo", "ids", "城市");
  private static final Dimension DEVICE =
      Dimension.of(
          "t",
          DimensionColumn.of("score", "v:score"),
          DimensionColumn.of("city", "v:city"),
          DimensionColumn.of("value", "v:"));
  private static final Dimension KEYED =
      Dimension.of("t", DimensionColumn.of("row_key", ":key"), DimensionColumn.of("age", "v:age"));

  @TempDir Path folder;

  @Test
  void tiesAChainToItsColumns() throws IOException {
    NameResolver.Resolved job =
        bind(
            """
            fact { drop = [CITY], where = "TMP_ID > hour" }
            joins = [
              { dimension = device, key = tmp_id
                select = [value.int_20, "coalesce(device.city, fact.city) as city", row_key] }
              { dimension = keyed, key = "concat(city, fact.city, device.score)"
                select = [age, "keyed.row_key as k", "device.value['x']"] }
            ]
            """);

    assertThat(job.keptColumns()).containsExactly("Tmp_Id", "geo", "ids", "城市");
    assertThat(job.where().sql()).isEqualTo("`Tmp_Id` > `hour`");
    assertThat(job.where().factColumns()).containsExactly("Tmp_Id", "hour");
    BoundJoin device = job.joins().get(0);
    assertThat(results(device))
        .containsExactly(
            "int_20 = `device.value['int_20'] `",
            "city = coalesce(`device.city `, `city`)",
            "row_key = `device.row_key `");
    assertThat(device.cells())
        .extracting(DimensionColumn::name)
        .containsExactlyInAnyOrder("value['int_20']", "city", "value['x']", "score");
    assertThat(device.usesRawRowKey()).isTrue();
    BoundJoin keyed = job.joins().get(1);
    assertThat(keyed.key().sql()).isEqualTo("concat(`select.city `, `city`, `device.score `)");
    assertThat(keyed.key().factColumns()).containsExactly("city");
    assertThat(keyed.key().joins()).containsExactly(0);
    assertThat(results(keyed))
        .containsExactly("age = `keyed.age `", "k = `keyed.row_key `", "x = `device.value['x'] `");
    assertThat(keyed.usesRawRowKey()).isFalse();
  }

  @Test
  void expandsAStar() throws IOException {
    NameResolver.Resolved job =
        bind(
            """
            fact.select = [tmp_id, day]
            joins = [{ dimension = keyed, key = tmp_id }
              { dimension = device, key = tmp_id, select = ["*", "keyed.*"] }]
            """);

    assertThat(job.keptColumns()).containsExactly("Tmp_Id");
    assertThat(job.joins().get(1).results())
        .extracting(BoundJoin.Result::name)
        .containsExactly("score", "city", "value", "row_key", "age");
  }

  @Test
  void meansWhatSparkMakesOfTheOriginal() throws IOException {
    Dataset<Row> fact =
        Shared.spark()
            .sql(
                "select 'u1' Tmp_Id, named_struct('lat', 3) geo, array(1, 2) ids, 'x' `城市`, '2018-03-03' day");
    Dataset<Row> device =
        Shared.spark().sql("select '7' score, map('a', 'low', 'A', 'up', 'u1', 'b') value");
    Dataset<Row> plain = fact.as("fact").crossJoin(device.as("user"));
    Dataset<Row> flat =
        plain.select(
            expr("fact.*"),
            expr("score as `user.score `"),
            expr("value as `user.value `"),
            expr("value['a'] as `user.value['a'] `"));

    for (String sql :
        List.of(
            "concat('😀 score', `城市`, /* score */ user.score, \"tmp_id\")",
            "concat(value['a'], value['A'], value.A, user.value.a, value[tmp_id])",
            "to_json(struct(score, value['a'], fact.tmp_id, geo.lat, score as s, (score, tmp_id)))",
            "transform(ids, score -> score + user.score + geo.lat)",
            "aggregate(ids, 0, (tmp_id, x) -> TMP_ID + x + ids[0])",
            "extract(day from cast(day as date) + interval 1 day) + datediff(day, day)",
            "case when score between 1 and 9 and (score, tmp_id) in (('7', 'u1')) then current_user end")) {
      NameResolver.Resolved job =
          bind(
              "joins = [{ dimension = device, as = user, key = tmp_id }]",
              "joins.user.select=[\"\"\"" + sql + " as r -- note\"\"\"]");
      String bound = job.joins().get(0).results().get(0).value().sql();

      assertThat(flat.select(expr(bound)).first())
          .as(bound)
          .isEqualTo(plain.select(expr(sql)).first());
    }
  }

  @Test
  void listsEveryWrongName() {
    String joins =
        """
        fact { drop = [mac], where = "score > 0" }
        joins = [
          { dimension = device, key = tmpid, select = ["upper(city) as c", "1 as geo"] }
          { dimension = keyed, key = score, select = ["device.scroe as s"] }
          { dimension = device, as = filter, type = semi, key = c }
          { dimension = keyed, as = last, key = tmp_id, select = [agee] }
        ]
        """;

    assertThatThrownBy(() -> bind(joins))
        .hasMessageContainingAll(
            "job.conf:1: the fact has no column 'mac'.",
            "job.conf:1: there is no column 'score'.",
            "job.conf:3: there is no column 'tmpid'. Did you mean 'Tmp_Id'? Available columns: Tmp_Id, city,",
            "job.conf:3: 'city' is a column of both the fact and the dimension. Write fact.city or device.city.",
            "job.conf:3: the result 'geo' has the name of a fact column.",
            "job.conf:4: there is no column 'score'. For an earlier join's, write device.score.",
            "job.conf:4: join 'device' has no column 'scroe'. Did you mean 'score'?",
            "job.conf:6: there is no column 'agee'. Did you mean 'age'?");
  }

  /** The dimensions are Hive tables, so that reading the file knows nothing of their columns. */
  private NameResolver.Resolved bind(String text, String... sets) throws IOException {
    String rest =
        "\nfact.path = in, output.path = out, dimensions { device.hive-table = a, keyed.hive-table = b }";
    Path file = Files.writeString(folder.resolve("job.conf"), text + rest);
    Job job = Analyzer.read(file.toString(), List.of(sets));
    MistakeList mistakes = new MistakeList();
    Map<String, Dimension> dimensions = Map.of("device", DEVICE, "keyed", KEYED);
    NameResolver.Resolved names =
        new NameResolver(
                job, FACT, FactSpec.DEFAULT_PARTITIONS, dimensions, PublishedResults.NONE, mistakes)
            .resolve();
    mistakes.throwIfAny();
    return names;
  }

  private static List<String> results(BoundJoin join) {
    return join.results().stream().map(r -> r.name() + " = " + r.value().sql()).toList();
  }
}
