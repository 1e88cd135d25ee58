package io.dimjoin.jobs.enrich;

import static io.dimjoin.jobs.enrich.Scene.uid;
import static io.dimjoin.jobs.enrich.Scene.unit;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.jobs.enrich.Scene.Store;
import io.dimjoin.testing.HiveOnHBase;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A night that goes wrong leaves the output as it was, and says why. */
class BadNightsTest {
  private static final String DAY = unit(1, 1);

  /** A day of four hours and 1,000 users, who are all in the dimension. */
  private static Scene goodDay(Store store) throws IOException {
    Scene scene = new Scene(store, 1_000);
    for (int hour = 0; hour < 4; hour++) {
      scene.add(DAY, hour, 250 * hour, 250 * (hour + 1));
    }
    scene.run(1).exits(0);
    return scene;
  }

  /** Runs a day, which must be refused with no change to the output. */
  private static JobRun refused(Scene scene, int day, String... options) throws IOException {
    Map<Path, String> before = scene.digests(".");
    JobRun run = scene.run(day, options).exits(5);
    assertThat(scene.digests(".")).isEqualTo(before);
    return run;
  }

  private static String join(String settings) {
    return "joins = [{ dimension = users, key = uid, select = [city], %s }]".formatted(settings);
  }

  @ParameterizedTest
  @EnumSource
  void hoursThatAreGoneEmptyOrUnfinishedAreRefused(Store store) throws IOException {
    Scene scene = goodDay(store);
    for (int hour = 1; hour < 4; hour++) {
      scene.removeFacts(DAY + "/hour=0" + hour);
    }
    scene.fs.create(new Path(scene.facts, DAY + "/hour=02/part-0.parquet")).close();
    scene.fs.mkdirs(new Path(scene.facts, DAY + "/hour=03/_temporary"));

    assertThat(refused(scene, 1).err())
        .contains(
            DAY + ": rows fell from 1,000 to 250", "source files are missing", "--accept-loss");
    assertThat(scene.box.dimjoin("check", "--day=20180301").exits(5).err())
        .contains("rows fell from 1,000 to 250");

    JobRun accepted = scene.run(1, "--accept-loss").exits(0);
    assertThat(accepted.out()).contains("rows fell from 1,000 to 250", "hour=03 is no longer in");
    scene.removeFacts(DAY + "/hour=02");
    scene.assertAllPublished();
    assertThat(scene.run(1).exits(0).out()).doesNotContain("lost");
  }

  @ParameterizedTest
  @ValueSource(ints = {500, 1})
  void aDimensionThatIsBeingReloadedIsRefused(int left) throws IOException {
    Scene scene = goodDay(Store.LOCAL);
    scene.removeUsers(IntStream.range(left, 1_000));

    JobRun run = refused(scene, 1);

    assertThat(run.err())
        .contains("keys found of join 'users' fell from 1,000 to " + left, "reloaded");
    assertThat(run.report().at("/units/0/figures/joins/users/keysFound").asInt()).isEqualTo(left);
    scene.run(1, "--set=checks.max-loss=1").exits(0);
  }

  @Test
  void aCellThatMostRowsHaveLostIsRefusedOnTheSameDayAndTheNext() throws IOException {
    Scene scene = new Scene(200);
    TextRows.put(
        scene.table, IntStream.range(0, 200).mapToObj(u -> uid(u) + " age=3 born=1").toList());
    TextRows.put(scene.table, IntStream.range(0, 20).mapToObj(u -> uid(u) + " rare=3").toList());
    scene.add(DAY, 0, 0, 200);
    scene.add(unit(1, 2), 0, 0, 200);
    scene.job("dimensions.users.columns.age = \"v:age\"", join("select = [city, age]"));
    scene.run(1).exits(0);
    String renamed = "--set=dimensions.users.columns.age=v:rare";

    assertThat(refused(scene, 1, renamed).err())
        .contains("cell 'age' of join 'users' fell from 200 to 20");
    assertThat(refused(scene, 2, renamed).err()).contains("from 200 to 20 since 2018-03-01");
  }

  @Test
  void aColumnThatLosesItsValuesIsRefusedWhateverTheCause() throws IOException {
    Scene scene = new Scene(200);
    String facts = "select format_string('u%%05d', id) uid, %s from range(200)";
    String good = "id as revenue, named_struct('a', 1, 'b', 2) s";
    scene.box.addFacts(DAY + "/hour=00", facts.formatted(good));
    scene.box.addFacts(DAY + "/hour=01", facts.formatted(good));
    scene.run(1).exits(0);
    String blanked = "rows with a value in column 'city' fell from 400 to 0";

    assertThat(
            refused(
                    scene,
                    1,
                    "--set=joins.users.select=[\"string(try_cast(city as int)) as city\"]")
                .err())
        .contains(blanked);
    for (String worse :
        List.of(
            "bigint(null) as revenue, named_struct('a', 1, 'b', 2) s",
            "named_struct('a', 1, 'b', 2) s",
            "id as revenue, named_struct('a', 1) s")) {
      scene.removeFacts(DAY + "/hour=01");
      scene.box.addFacts(DAY + "/hour=01", facts.formatted(worse));
      assertThat(refused(scene, 1).err()).contains("fell from 200 to 0 in " + DAY + "/hour=01");
    }

    // With a new name or with no record, the join itself has no figures to be compared with.
    scene.removeUsers(IntStream.range(0, 190));
    String hour = "--partition=hour=00";
    assertThat(refused(scene, 1, hour, "--set=joins.users.as=people").err())
        .contains("'city' fell from 200 to 10");
    assertThat(refused(scene, 1, hour, "--set=joins.users.as=Users").err())
        .contains("keys found of join 'Users'");
    scene.fs.delete(new Path(scene.output, DAY + "/_dimjoin.json"), false);
    assertThat(refused(scene, 1, hour).err()).contains("'city' fell from 200 to 10");
  }

  @Test
  void aNewHourDoesNotHideTheLostMatchesOfAnOldOne() throws IOException {
    Scene scene = new Scene(1_000);
    scene.add(DAY, 0, 0, 500);
    scene.run(1).exits(0);
    scene.add(DAY, 1, 500, 1_000);
    scene.removeUsers(IntStream.range(0, 500));

    assertThat(refused(scene, 1).err()).contains("fell from 500 to 0 in " + DAY + "/hour=00");
  }

  @Test
  void appsBelowTheDayAreCheckedSeparately() throws IOException {
    Scene scene = new Scene(2_000);
    scene.add("day=20180301/app_id=1", 0, 0, 2_000);
    scene.add("day=20180301/app_id=2", 0, 0, 100);
    scene.add("day=20180302/app_id=1", 0, 0, 2_000);
    scene.add("day=20180302/app_id=2", 0, 1_950, 2_050);
    scene.add("day=20180302/app_id=3", 0, 3_000, 3_100);
    scene.run(1).exits(0);

    assertThat(refused(scene, 2).err()).contains("in app_id=3: join 'users': none of its 100 keys");
    scene.removeFacts("day=20180302/app_id=3");
    assertThat(refused(scene, 2).err())
        .contains("fell from 100 to 50 in app_id=2 since 2018-03-01");
    scene.removeFacts("day=20180301/app_id=2");
    assertThat(refused(scene, 1).err()).contains("rows fell from 100 to 0 in app_id=2");
  }

  @Test
  void theDayBeforeMayBeOlderThanATinyDayAndPublishedByHours() throws IOException {
    Scene scene = new Scene(120);
    for (int hour = 0; hour < 3; hour++) {
      scene.add(DAY, hour, 40 * hour, 40 * hour + 40);
    }
    scene.add(unit(1, 2), 0, 0, 3);
    scene.add(unit(1, 3), 0, 120, row -> null);
    scene.run(1, "--partition=hour=00,01,02").exits(0);
    scene.run(2).exits(0);

    assertThat(refused(scene, 3).err()).contains("fell from 120 to 0 since 2018-03-01");
  }

  @Test
  void aBackfillThatChangesATypePublishesAllOrNothing() throws IOException {
    Scene scene = new Scene(0);
    scene.job("spark { \"spark.dimjoin.batch-size\" = 1 }");
    for (int day = 1; day <= 2; day++) {
      scene.box.addFacts(unit(1, day) + "/hour=00", "select 'u' uid, int(id) n from range(200)");
    }
    scene.backfill(1, 2).exits(0);
    Map<Path, String> before = scene.digests(".");
    scene.removeFacts("app_id=1");
    for (int day = 1; day <= 2; day++) {
      scene.box.addFacts(
          unit(1, day) + "/hour=00", "select 'u' uid, id n from range(%d)".formatted(200 / day));
    }

    scene.backfill(1, 2, "--keep-going").exits(5);
    assertThat(scene.digests(".")).isEqualTo(before);

    scene.backfill(1, 2, "--accept-loss").exits(0);
    assertThat(scene.box.rows("count(*)", "typeof(max(n))")).containsExactly("300|bigint");
  }

  @Test
  void keepingGoingRefusesOnlyTheUnitOnWhoseRowsAnExpressionFails() throws IOException {
    Scene scene = new Scene(10);
    for (int day = 1; day <= 3; day++) {
      scene.add(unit(1, day), 0, day, day + 1);
    }

    JobRun run =
        scene
            .backfill(
                1,
                3,
                "--keep-going",
                "--set=joins.users.select=[city, \"1 / (int(substr(uid, 2)) - 2) as x\"]")
            .exits(5);

    assertThat(run.err()).contains(unit(1, 2) + ": ", "failed on a row");
    assertThat(scene.published()).containsOnlyKeys(DAY, unit(1, 3));
  }

  @Test
  void aHiddenFileWithDataIsNotDeletedButAMarkerIs() throws IOException {
    Scene scene = new Scene(1);
    scene.add(DAY, 0, 0, 1);
    scene.run(1).exits(0);
    Files.createFile(scene.box.output.resolve(DAY + "/_READY"));
    scene.run(1).exits(0);

    Files.writeString(scene.box.output.resolve(DAY + "/_audit.csv"), "checked");
    assertThat(scene.run(1).exits(2).err()).contains("_audit.csv");
  }

  @Test
  void smallLossesAreNamedAndDoNotAddUp() throws IOException {
    Scene scene = goodDay(Store.LOCAL);
    scene.removeUsers(IntStream.range(0, 60).map(user -> 16 * user));
    JobRun first = scene.run(1).exits(0);
    assertThat(first.out())
        .contains("lost    " + DAY + ": keys found of join 'users' fell from 1,000 to 940");
    assertThat(first.report().at("/units/0/losses/0").asText()).contains("1,000 to 940");

    scene.run(1, "--partition=hour=01").exits(0);
    scene.removeUsers(IntStream.range(0, 60).map(user -> 16 * user + 1));
    assertThat(refused(scene, 1).err()).contains("from 1,000 to 880 over several runs");
  }

  @Test
  void anHourIsHeldAgainstItselfAndADayAgainstItsHours() throws IOException {
    Scene scene = goodDay(Store.LOCAL);
    scene.removeFacts(DAY + "/hour=01");
    scene.add(DAY, 1, 250, 440);

    assertThat(refused(scene, 1, "--partition=hour=01").err())
        .contains("hour=01: rows fell from 250 to 190");
    scene.run(1, "--partition=hour=01", "--accept-loss").exits(0);
    scene.run(1, "--partition=hour=02").exits(0);

    scene.removeUsers(IntStream.range(700, 1_000));
    assertThat(refused(scene, 1).err()).contains("keys found of join 'users' fell from 940 to 640");
    scene.setCities("new", 1_000);
    assertThat(scene.run(1).exits(0).out()).doesNotContain("lost");
  }

  @Test
  void aNewDayIsHeldAgainstTheDayBeforeOfTheSameApp() throws IOException {
    Scene scene = new Scene(970);
    for (int app = 1; app <= 6; app++) {
      scene.add(unit(app, 1), 0, 0, 1_000);
    }
    scene.add(unit(1, 3), 0, 0, 1_000);
    scene.add(unit(2, 3), 0, 940, 1_940);
    scene.add(unit(3, 3), 0, 470, 1_470);
    scene.add(unit(4, 3), 0, 1_000, row -> null);
    scene.add(unit(5, 3), 0, 1_000, row -> "0");
    scene.add(unit(6, 3), 0, 1_000, row -> uid(7));

    JobRun run = scene.backfill(1, 3, "--keep-going", "--skip-missing").exits(5);

    assertThat(scene.published()).hasSize(7).containsKey(unit(1, 3));
    assertThat(run.err())
        .contains(
            unit(2, 3) + ": rows matched of join 'users' fell from 970 to 30 since 2018-03-01",
            unit(3, 3) + ": keys found of join 'users' fell from 970 to 500",
            unit(4, 3) + ": rows matched of join 'users' fell from 970 to 0",
            unit(5, 3) + ": rows matched of join 'users' fell from 970 to 0",
            unit(6, 3) + ": distinct keys of join 'users' fell from 1,000 to 1");
    assertThat(run.out()).contains("worst: " + unit(4, 3) + ", 0 of 1,000 rows matched");
    assertThat(refused(scene, 3, "--partition=app_id=3").err()).contains("from 970 to 500");
    assertThat(scene.box.dimjoin("check", "--day=20180303").exits(5).err()).contains("970 to 500");

    // A rate says how many keys must match, but not that rows may lose their keys.
    scene.job(join("min-match-rate = 0.01"));
    scene.run(3, "--partition=app_id=2,3").exits(0);
    assertThat(refused(scene, 3, "--partition=app_id=6").err()).contains("distinct keys");
  }

  @Test
  void checkRefusesWhatALargeDaysFootersShowAndWarnsOfWhatItsSampleSuggests() throws IOException {
    Scene scene = new Scene(1_000);
    scene.add(DAY, 0, 21_000, row -> uid(row % 1_000));
    scene.add(DAY, 1, 21_000, row -> uid(row % 1_000));
    scene.run(1).exits(0);

    scene.removeUsers(IntStream.range(500, 1_000));
    assertThat(scene.box.dimjoin("check", "--day=20180301").exits(0).out())
        .contains("warning " + DAY + ": rows matched of join 'users' fell from 42,000 to 21,000");
    scene.removeFacts(DAY + "/hour=01");
    assertThat(scene.box.dimjoin("check", "--day=20180301").exits(5).err())
        .contains("rows fell from 42,000 to 21,000");
  }

  @Test
  void aJoinThatHasNeverHadAKeyIsRefused() throws IOException {
    Scene scene = new Scene(10);
    scene.add(DAY, 0, 60, row -> "");
    scene.add(unit(2, 1), 0, 60, row -> null);

    for (String settings : List.of("type = inner", "type = left")) {
      scene.job(join(settings));
      assertThat(refused(scene, 1).err()).contains("none of the day's 120 rows has a key");
      scene.box.dimjoin("check", "--day=20180301").exits(5);
    }
    scene.add(unit(3, 2), 0, 0, 1);
    scene.run(2).exits(0);
    scene.run(1).exits(0);
  }

  @Test
  void aDayWhoseKeyColumnWasRenamedIsRefusedInABackfill() throws IOException {
    Scene scene = new Scene(10);
    scene.add(DAY, 0, 0, 5);
    scene.box.addFacts(unit(1, 2) + "/hour=00", "select 'u00001' as user_id");
    scene.add(unit(1, 3), 0, 0, 5);

    JobRun run = scene.backfill(1, 3, "--keep-going").exits(5);

    assertThat(run.err()).contains("2018-03-02", "uid");
    assertThat(scene.published()).containsOnlyKeys(DAY, unit(1, 3));
  }

  @Test
  void anAppWhoseKeysAllMissIsRefusedBesideOthersUnlessItsRateIsZero() throws IOException {
    Scene scene = new Scene(1_000);
    scene.add(DAY, 0, 0, 1_000);
    scene.add(unit(2, 1), 0, 1_000, 2_000);

    assertThat(refused(scene, 1).err())
        .contains(unit(2, 1) + ": join 'users': none of its 1,000 keys");
    refused(scene, 1, "--accept-loss");

    scene.job(join("min-match-rate { default = 0.9, \"App_id=2\" = 0 }"));
    scene.run(1).exits(0);
    scene.job(join("min-match-rate { \"app=2\" = 0 }"));
    assertThat(scene.run(1).exits(2).err()).contains("names 'app'", "app_id, day, hour");
  }

  @Test
  void aRateForAPartitionInsideAUnitAppliesToThatPartitionOnly() throws IOException {
    Scene scene = new Scene(200);
    scene.add(DAY, 0, 0, 200);
    scene.add(DAY, 1, 1_000, 1_200);
    scene.job(join("min-match-rate { default = 0.9, \"hour=00\" = 0 }"));
    assertThat(refused(scene, 1).err()).contains("none of its 200 keys");

    scene.job(join("min-match-rate { default = 0.9, \"hour=01\" = 0 }"));
    scene.run(1).exits(0);
  }

  @Test
  void aColumnOrRowsThatAnotherJobWouldRemoveAreRefused() throws IOException {
    Scene scene = new Scene(5);
    scene.box.addFacts(DAY + "/hour=00", "select 'u00001' uid, 7 price, string(null) note");
    scene.run(1).exits(0);

    assertThat(refused(scene, 1, "--set=joins.users.select=[\"city as town\"]").err())
        .contains("column 'city' had values and is no longer written");
    assertThat(refused(scene, 1, "--set=fact.drop=[price]").err()).contains("column 'price'");
    assertThat(refused(scene, 1, "--set=fact.where=price > 7").err()).contains("fact.where is new");
    scene.run(1, "--set=fact.drop=[note]").exits(0);

    scene.run(1, "--set=fact.where=price > 0", "--accept-loss").exits(0);
    scene.run(1, "--set=fact.where=price>0").exits(0);
    refused(scene, 1, "--set=fact.where=price > 1");
    scene.run(1).exits(0);

    // The column is lost in the source, and another app still has it.
    scene.removeFacts(DAY);
    scene.add(DAY, 0, 1, 2);
    scene.box.addFacts(unit(2, 1) + "/hour=00", "select 'u00001' uid, 7 price");
    assertThat(refused(scene, 1).err()).contains(DAY + ": column 'price'");
  }

  @ParameterizedTest
  @EnumSource
  void filesOfAnotherProgramAreReplacedOnlyWhenTakenOver(Store store) throws IOException {
    Scene scene = goodDay(store);
    Path theirs = scene.add(unit(1, 2), 0, 0, 10);
    for (int day = 1; day <= 2; day++) {
      Path copy = new Path(scene.output, unit(1, day) + "/hour=00/theirs.parquet");
      FileUtil.copy(scene.fs, theirs, scene.fs, copy, false, scene.fs.getConf());
      Map<Path, String> before = scene.digests(".");

      assertThat(scene.run(day).exits(2).err()).contains("hour=00/theirs.parquet", "--take-over");
      assertThat(scene.digests(".")).isEqualTo(before);

      scene.run(day, "--take-over").exits(0);
    }
    scene.assertAllPublished();
  }

  @Test
  void aFileThatAnotherProgramAddsDuringTheRunIsKept() throws Exception {
    Scene scene = goodDay(Store.LOCAL);
    Path theirs = new Path(scene.output, DAY + "/hour=00/theirs.parquet");
    Tripwire wire =
        Tripwire.after(0, Shared.hbase(), scene.table, () -> scene.fs.create(theirs).close());

    scene.run(1).exits(2);

    wire.assertTripped();
    assertThat(scene.fs.exists(theirs)).isTrue();
  }

  @ParameterizedTest
  @EnumSource
  void aUnitThatHasLostFilesIsStaleAndIsDoneAgain(Store store) throws IOException {
    Scene scene = goodDay(store);
    assertThat(scene.fs.exists(new Path(scene.output, DAY + "/_SUCCESS"))).isTrue();
    assertThat(scene.status(1, 1).exits(0).out()).contains("1 done");

    scene.fs.delete(new Path(scene.output, DAY + "/hour=02"), true);

    assertThat(scene.status(1, 1).exits(0).out()).contains("1 stale");
    assertThat(scene.run(1, "--only-changed").exits(0).states()).containsEntry(DAY, "published");
    scene.assertAllPublished();
  }

  @Test
  void aUnitIsStaleOnceTheMappingOfItsHiveDimensionHasChanged() throws IOException {
    Scene scene = new Scene(5);
    scene.add(DAY, 0, 0, 5);
    TextRows.put(scene.table, List.of("u00001 town=Xian"));
    scene.job("dimensions.users = null", "dimensions.users.hive-table = remapped");
    Map<String, String> table = Map.of("hbase.table.name", scene.table);
    HiveOnHBase.create(
        scene.box.spark, "default", "remapped", "k string, city string", ":key,v:city", table);
    scene.run(1).exits(0);
    assertThat(scene.status(1, 1).out()).contains("1 done");

    HiveOnHBase.create(
        scene.box.spark, "default", "remapped", "k string, city string", ":key,v:town", table);

    assertThat(scene.status(1, 1).out()).contains("1 stale");
  }

  @Test
  void aUnitsExpressionsSeeItsOwnTypesWhateverElseIsInTheRun() {
    Sandbox box = new Sandbox();
    box.addFacts(unit(1, 1) + "/hour=00", "select 1 as uid");
    box.addFacts(unit(1, 2) + "/hour=00", "select 2.5D as uid");
    box.addFacts(unit(2, 2) + "/hour=00", "select 1 as uid");
    box.job(
        """
        dimensions.d { table = %s, columns.city = "v:city" }
        joins = [{ dimension = d, key = "concat('k', uid)", select = [city, "uid + 1 as next"] }]
        """
            .formatted(TextRows.table("k1 city=Xian", "k2.5 city=Harbin")));

    box.dimjoin("backfill", "--from=20180301", "--to=20180302").exits(0);

    assertThat(box.rows("day", "uid", "city", "next"))
        .containsExactly(
            "20180301|1.0|Xian|2.0", "20180302|1.0|Xian|2.0", "20180302|2.5|Harbin|3.5");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void afterRandomDamageTheOutputIsUnchangedOrRightWithItsLossesAllowedAndNamed(int seed)
      throws IOException {
    Random random = new Random(seed);
    Scene scene = new Scene(400);
    for (int hour = 0; hour < 8; hour++) {
      scene.add(DAY, hour, 20 + random.nextInt(100), row -> uid(random.nextInt(450)));
    }
    scene.run(1).exits(0);
    List<String> best = scene.published().get(DAY);
    long mostRows = best.size();
    long mostFound = keysFound(best);
    long lastRows = mostRows;
    long lastFound = mostFound;

    for (int night = 0; night < 6; night++) {
      String damage = damage(scene, random);
      Map<Path, String> before = scene.digests(".");
      JobRun run =
          scene.run(1, "--only-changed=" + (damage.startsWith("output") && random.nextBoolean()));
      List<String> plain = scene.expected().get(DAY);
      boolean isAllowed =
          allows(mostRows, plain.size(), 50) && allows(mostFound, keysFound(plain), 10);

      if (run.exitCode() != 0) {
        run.exits(damage.contains("foreign") ? 2 : 5);
        assertThat(scene.digests(".")).as(damage).isEqualTo(before);
        assertThat(isAllowed && run.exitCode() == 5)
            .as("%s was refused: %s", damage, run.err())
            .isFalse();
        scene.run(1, "--accept-loss", "--take-over").exits(0);
        mostRows = 0;
        mostFound = 0;
      } else {
        assertThat(isAllowed && !damage.contains("foreign"))
            .as("%s was published", damage)
            .isTrue();
        assertThat(run.out().contains("rows fell from"))
            .as(damage)
            .isEqualTo(plain.size() < lastRows);
        assertThat(run.out().contains("keys found of"))
            .as(damage)
            .isEqualTo(keysFound(plain) < lastFound);
      }
      scene.assertAllPublished();
      lastRows = plain.size();
      lastFound = keysFound(plain);
      mostRows = Math.max(mostRows, lastRows);
      mostFound = Math.max(mostFound, lastFound);
    }
  }

  private static boolean allows(long most, long now, long least) {
    return most - now < least || 10 * (most - now) <= most;
  }

  private static long keysFound(List<String> rows) {
    return rows.stream()
        .filter(row -> !row.endsWith(" null"))
        .map(row -> row.split(" ")[1])
        .distinct()
        .count();
  }

  private static String damage(Scene scene, Random random) throws IOException {
    List<FileStatus> facts = scene.visible(scene.facts);
    List<FileStatus> output = scene.visible(scene.output);
    facts.sort(null);
    output.sort(null);
    Path fact = facts.get(random.nextInt(facts.size())).getPath();
    Path published = output.get(random.nextInt(output.size())).getPath();
    int hour = Integer.parseInt(fact.getParent().getName().substring("hour=".length()));
    switch (random.nextInt(7)) {
      case 0 -> {
        scene.fs.delete(fact.getParent(), true);
        return "facts: an hour is gone";
      }
      case 1 -> {
        scene.fs.delete(fact, false);
        scene.add(DAY, hour, 1 + random.nextInt(120), row -> null);
        return "facts: an hour has null keys";
      }
      case 2, 3 -> {
        int oneIn = 3 + random.nextInt(30);
        scene.removeUsers(IntStream.range(0, 400).filter(user -> random.nextInt(oneIn) == 0));
        return "dimension: one row in " + oneIn + " is gone";
      }
      case 4 -> {
        scene.fs.delete(published, false);
        return "output: a file is gone";
      }
      case 5 -> {
        FileUtil.copy(scene.fs, fact, scene.fs, published, false, scene.fs.getConf());
        return "output: a foreign file has the name of ours";
      }
      default -> {
        scene.add(DAY, 8 + random.nextInt(4), 60, row -> uid(random.nextInt(450)));
        return "facts: a late hour";
      }
    }
  }
}
