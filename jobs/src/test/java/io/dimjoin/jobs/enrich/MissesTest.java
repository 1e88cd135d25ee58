package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.dimjoin.jobs.enrich.JoinMisses.Change;
import io.dimjoin.jobs.enrich.JoinMisses.Rows;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MissesTest {
  @Test
  void aRefusalPointsToItAndItPrintsWhatTheManualShows() throws IOException {
    Scene scene = new Scene(200);
    scene.add(Scene.unit(1, 1), 0, 0, 200);
    scene.add(Scene.unit(2, 1), 0, 0, 200);
    scene.run(1).exits(0);
    scene.add(Scene.unit(1, 3), 0, 0, 200);
    scene.add(Scene.unit(1, 3), 1, 30, row -> row < 20 ? "guest" : null);
    scene.add(Scene.unit(2, 3), 0, 200, row -> row < 20 ? Scene.uid(row) : "U%05d".formatted(row));
    scene.add(Scene.unit(2, 3), 1, 50, row -> "U00042");
    String pointer = "dimjoin misses %s --day 2018-03-03".formatted(scene.box.jobFile);
    assertThat(scene.run(3).exits(5).report().get("message").asText()).contains(pointer);
    assertThat(scene.run(3, "--set=joins.users.min-match-rate=0.99").exits(5).err())
        .contains("is up to date. To see what misses, run: " + pointer);
    List<Path> before = filesIn(scene.box.output);

    String printed = scene.box.dimjoin("misses", "--day=20180303", "--keys=2").exits(0).out();

    assertThat(Files.readString(Shared.PROJECT.resolve("docs/commands.md")))
        .contains(printed.strip());
    assertThat(filesIn(scene.box.output)).isEqualTo(before);
  }

  @Test
  void countsAsTheRunDoesInEachJoinAndFindsSimpleChanges() throws IOException {
    Sandbox box = new Sandbox();
    box.addFacts(
        "app_id=1/day=20180303/hour=00",
        "select explode(array('0042', '0042', '42', '42', '42', '0042 ', '007', '\u00a0北京', 'x', 'test', '', null)) uid");
    box.addFacts("app_id=2/day=20180303/hour=00", "select 'a' uid where false");
    box.job(
        """
        fact.where = "uid is distinct from 'test'"
        dimensions.users { table = %s, columns.city = "v:city" }
        dimensions.cities { table = %s, columns.land = "v:land" }
        joins = [
          { dimension = users, key = uid, type = inner, select = [city] }
          { dimension = cities, key = city, select = [land] }
        ]
        """
            .formatted(
                TextRows.table("0042 city=xian", "7 city=xian", "北京 city=xian"),
                TextRows.table("XIAN land=CN")));
    box.dimjoin("run", "--day=20180303").exits(0);

    List<JoinMisses> joins = json(box);

    assertThat(joins.get(0).units())
        .extracting(JoinMisses.Unit::now)
        .containsExactly(Rows.of(2, 7, 2), Rows.of(0, 0, 0));
    assertThat(joins)
        .allSatisfy(
            join ->
                assertThat(join.units().get(0).published()).isEqualTo(join.units().get(0).now()));
    assertThat(joins.get(0).keysMissed()).isEqualTo(5);
    assertThat(joins.get(0).changes())
        .extracting(
            change -> change.change() + ": " + change.keys() + " keys, " + change.rows() + " rows")
        .containsExactly(
            "with leading zeros up to length 4: 1 keys, 3 rows",
            "without the spaces at its ends: 2 keys, 2 rows",
            "without leading zeros: 1 keys, 1 rows");
    assertThat(joins.get(1).changes())
        .containsExactly(new Change("in upper case", 1, 2, "xian", "XIAN"));
    assertThat(box.dimjoin("misses", "--day=20180304").exits(3).out()).isEmpty();
  }

  @Test
  void worksForATableOfVersionsWithAKeyOfTwoColumns() throws IOException {
    Sandbox box = new Sandbox();
    box.addFacts(
        "app_id=7/day=20180303/hour=00",
        "select 'CN' land, explode(array('ios', 'IOS', 'IOS', 'web', 'tv')) os, date'2018-03-03' seen");
    Path csv =
        Files.writeString(
            box.folder.resolve("apps.csv"),
            "land,os,name,since\nCN,ios,Map,2017-01-01\nCN,ios,Maps,2018-01-01\nCN,tv,Films,2019-01-01\n");
    box.job(
        """
        dimensions.apps { path = "%s", format = csv, key = [land, os], valid-from = since }
        joins = [{ dimension = apps, key = [land, os], as-of = seen, select = [name] }]
        """
            .formatted(csv));

    JoinMisses join = json(box).get(0);

    assertThat(join.units().get(0).now()).isEqualTo(Rows.of(1, 4, 0));
    assertThat(join.keys().get(0)).isEqualTo(new JoinMisses.Key("CN,IOS", 2));
    assertThat(join.changes())
        .containsExactly(
            new Change("in lower case", 1, 2, "CN,IOS", "CN,ios"),
            new Change("at a later instant", 1, 1, "CN,tv", "CN,tv"));
    assertThat(box.output).doesNotExist();
  }

  private static List<JoinMisses> json(Sandbox box) throws IOException {
    String lines = box.dimjoin("misses", "--day=20180303", "--format=json").exits(0).out();
    return new ObjectMapper().readerFor(JoinMisses.class).<JoinMisses>readValues(lines).readAll();
  }

  private static List<Path> filesIn(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.sorted().toList();
    }
  }
}
