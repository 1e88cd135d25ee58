package io.dimjoin.jobs.metastore;

import static org.apache.spark.sql.types.StructType.fromDDL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.TableLocation;
import io.dimjoin.testing.Shared;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HiveTableUpdaterTest {
  private static final StructType PARTITIONS = fromDDL("app_id string, day string, hour string");
  private static final StructType NUMBER = fromDDL("n int");
  private static final String UNIT = "app_id=0069/day=20180303";

  @BeforeAll
  static void createDatabase() {
    sql("create database outputs");
  }

  @Test
  void createsAHiveTableWhereItSaidItWould() {
    HiveTableUpdater table = table("Fresh");
    org.apache.hadoop.fs.Path location = table.location();
    assertThat(table.schema()).isEmpty();
    table.check(PARTITIONS);
    publish(table, UNIT + "/hour=01", "1 as tmpId, 2.5 as `it's 5%`");
    StructType data = fromDDL("tmpId int, `it's 5%` decimal(2,1)");
    table.ensure(data, PARTITIONS);
    table.sync(UNIT, List.of(UNIT + "/hour=01"));

    assertThat(table.location()).isEqualTo(location);
    assertThat(table("fresh").schema()).contains(data);
    assertThat(sql("select * from outputs.fresh")).containsExactly("1,2.5,0069,20180303,01");
    assertThat(String.join("\n", sql("describe formatted outputs.fresh")))
        .contains("Type,EXTERNAL", "Provider,hive", "ParquetHiveSerDe");
  }

  @Test
  void leavesExactlyTheUnitsPartitionsAndDeletesNothing(@TempDir Path elsewhere) {
    sql(
        "create table outputs.managed (n int) stored as parquet"
            + " partitioned by (app_id string, day string, hour string)");
    HiveTableUpdater table = table("managed");
    String other = "app_id=69/day=20180303";
    for (String directory : List.of(UNIT + "/hour=00", UNIT + "/hour=01", other + "/hour=00")) {
      publish(table, directory, "1 as n");
    }
    table.sync(UNIT, List.of(UNIT + "/hour=00", UNIT + "/hour=01"));
    table.sync(other, List.of(other + "/hour=00"));
    sql(
        "alter table outputs.managed add partition (app_id='0069', day='20180303', hour='02')"
            + (" location '" + elsewhere + "'"));
    String first = "outputs.managed partition (app_id='0069', day='20180303', hour='00')";
    sql("analyze table " + first + " compute statistics");
    sql("analyze table outputs.managed compute statistics");
    assertThat(sql("select * from outputs.managed")).hasSize(3);
    assertThat(String.join("\n", sql("describe formatted " + first))).contains("1 rows");

    publish(table, UNIT + "/hour=00", "2 as n");
    publish(table, UNIT + "/hour=02", "3 as n");
    for (int round = 0; round < 2; round++) {
      table.sync(UNIT, List.of(UNIT + "/hour=00", UNIT + "/hour=02"));
      assertThat(sql("select * from outputs.managed"))
          .containsExactlyInAnyOrder(
              "2,0069,20180303,00", "3,0069,20180303,02", "1,69,20180303,00");
    }
    assertThat(Path.of(table.location().toUri()).resolve(UNIT + "/hour=01")).isNotEmptyDirectory();
    assertThat(String.join("\n", sql("describe formatted " + first))).doesNotContain(" rows");
    assertThat(String.join("\n", sql("describe formatted outputs.managed")))
        .doesNotContain("Statistics");
  }

  @Test
  void removesHivesCountsAndKeepsTheUsersProperties() throws Exception {
    HiveTableUpdater table = table("counted");
    table.ensure(NUMBER, PARTITIONS);
    String renewed = UNIT + "/hour=00";
    String alike = UNIT + "/hour=1-2";
    table.sync(UNIT, List.of(renewed, alike, UNIT + "/hour=1.2"));
    var hive = HiveClient.open();
    Map<String, String> set =
        Map.of("numRows", "7", "rawDataSize", "70", "owner.team", "ads", "STATS_GENERATED", "TASK");
    var definition = hive.getTable("outputs", "counted");
    definition.getParameters().putAll(set);
    hive.alter_table("outputs", "counted", definition);
    for (String name : List.of(renewed, alike)) {
      var partition = hive.getPartition("outputs", "counted", name);
      partition.getParameters().putAll(set);
      hive.alter_partition("outputs", "counted", partition);
    }
    assertThat(hive.getTable("outputs", "counted").getParameters()).containsEntry("numRows", "7");

    // The metastore also drops hour=1-2 when it is told to drop hour=1.2.
    table.sync(UNIT + "/hour=1.2", List.of());
    table.sync(renewed, List.of(renewed));

    assertThat(
            List.of(
                hive.getTable("outputs", "counted").getParameters(),
                hive.getPartition("outputs", "counted", renewed).getParameters()))
        .allSatisfy(
            now ->
                assertThat(now)
                    .containsEntry("owner.team", "ads")
                    .doesNotContainKeys("numRows", "rawDataSize"));
    assertThat(hive.getPartition("outputs", "counted", alike).getParameters())
        .containsEntry("owner.team", "ads");
    assertThat(hive.getTable("outputs", "counted").getTableType()).isEqualTo("EXTERNAL_TABLE");
  }

  @Test
  void valuesStayText() {
    HiveTableUpdater table = table("odd");
    table.ensure(NUMBER, fromDDL("App string, day string"));
    List<String> units =
        Stream.of(
                "1-2",
                "1.2",
                "1_2",
                "1%252",
                "it%27s %2F %7Bx}",
                "a(b+",
                "a|1-2",
                "__HIVE_DEFAULT_PARTITION__")
            .map(app -> "App=" + app + "/day=1")
            .toList();
    for (String unit : units) {
      publish(table, unit, "1 as n");
      table.sync(unit, List.of(unit));
    }
    assertThat(sql("select app from outputs.odd"))
        .containsExactlyInAnyOrder(
            "1-2", "1.2", "1_2", "1%2", "it's / {x}", "a(b+", "a|1-2", "null");

    for (int left = units.size() - 1; left >= 0; left--) {
      table.sync(units.get(left), List.of());
      assertThat(sql("show partitions outputs.odd"))
          .containsExactlyInAnyOrderElementsOf(units.subList(0, left));
    }
  }

  @Test
  void addsColumnsAndChangesTypes() throws Exception {
    sql(
        "create table outputs.grown (Name varchar(9), n int comment 'kept', s struct<a:int>)"
            + " stored as parquet partitioned by (app_id string, day string, hour string)");
    HiveTableUpdater table = table("grown");
    table.sync(UNIT, List.of(UNIT + "/hour=00"));
    table.ensure(fromDDL("extraOne date, N bigint, name string"), PARTITIONS);
    assertThat(sql("describe outputs.grown"))
        .startsWith(
            "Name,varchar(9),null", "n,bigint,kept", "s,struct<a:int>,null", "extraOne,date,null");

    // Hive reads a partition by the partition's own list of columns.
    table.sync(UNIT, List.of(UNIT + "/hour=00"));
    assertThat(
            HiveClient.open().getPartition("outputs", "grown", UNIT + "/hour=00").getSd().getCols())
        .extracting(column -> column.getName() + " " + column.getType())
        .containsExactly("name varchar(9)", "n bigint", "s struct<a:int>", "extraone date");

    assertThatThrownBy(() -> table.ensure(fromDDL("s struct<a:int,b:int>"), PARTITIONS))
        .hasFieldOrPropertyWithValue("kind", DimjoinException.Kind.DATA_REFUSED)
        .hasMessageContaining("types incompatible");
  }

  @Test
  void runsSideBySideLoseNoColumn() {
    List<HiveTableUpdater> runs = List.of(table("shared"), table("shared"));
    CompletableFuture<Void> other =
        CompletableFuture.runAsync(() -> runs.get(0).ensure(fromDDL("n int, a int"), PARTITIONS));
    runs.get(1).ensure(fromDDL("n int, b int"), PARTITIONS);
    other.join();
    runs.forEach(run -> run.sync(UNIT, List.of()));

    assertThat(runs.get(0).schema().orElseThrow().fieldNames())
        .containsExactlyInAnyOrder("n", "a", "b");
  }

  @Test
  void refusesATableThatCouldNotShowTheOutput() {
    String partitioned = " partitioned by (app_id string, day string, hour string)";
    sql("create table outputs.orc (n int) stored as orc" + partitioned);
    sql("create table outputs.daily (n int) stored as parquet partitioned by (day string)");
    sql(
        "create table outputs.typed (n int) stored as parquet"
            + " partitioned by (app_id int, day string, hour string)");
    sql(
        "create table outputs.bucketed (n int) stored as parquet clustered by (n) into 2 buckets"
            + partitioned);

    assertRefused("orc", "OrcInputFormat");
    assertRefused("daily", "is partitioned by (day STRING)");
    assertRefused("typed", "app_id INT");
    assertRefused("bucketed", "is bucketed");
    assertThatThrownBy(
            new HiveTableUpdater(Shared.spark(), new TableLocation.Table("nowhere", "t"))::location)
        .hasMessageContaining("no database 'nowhere'");
  }

  @Test
  void refusesColumnsThatHiveCannotHold() {
    table("held").ensure(NUMBER, PARTITIONS);
    for (String column : List.of("t timestamp_ntz", "s struct<`a-b`:int>", "v void")) {
      for (String name : List.of("held", "unheld")) {
        assertThatThrownBy(
                () -> table(name).ensure(fromDDL(column), PARTITIONS), "%s %s", name, column)
            .hasFieldOrPropertyWithValue("kind", DimjoinException.Kind.DATA_REFUSED);
      }
    }
    assertThat(table("held").schema()).contains(NUMBER);
    assertThat(table("unheld").schema()).isEmpty();
  }

  private static void assertRefused(String name, String reason) {
    assertThatThrownBy(() -> table(name).check(PARTITIONS))
        .hasFieldOrPropertyWithValue("kind", DimjoinException.Kind.INVALID)
        .hasMessageContainingAll("outputs." + name, reason);
  }

  private static HiveTableUpdater table(String name) {
    return new HiveTableUpdater(Shared.spark(), new TableLocation.Table("outputs", name));
  }

  private static void publish(HiveTableUpdater table, String directory, String columns) {
    Shared.spark()
        .range(0, 1, 1, 1)
        .selectExpr(columns.split(", "))
        .write()
        .mode("overwrite")
        .parquet(table.location() + "/" + directory);
  }

  private static List<String> sql(String statement) {
    return Shared.spark().sql(statement).collectAsList().stream()
        .map((Row row) -> row.mkString(","))
        .toList();
  }
}
