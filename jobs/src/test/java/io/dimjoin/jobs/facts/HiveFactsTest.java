package io.dimjoin.jobs.facts;

import static io.dimjoin.DimjoinException.Kind.INPUT_MISSING;
import static io.dimjoin.DimjoinException.Kind.INVALID;
import static io.dimjoin.jobs.facts.Facts.DAY;
import static io.dimjoin.jobs.facts.Facts.assertFails;
import static io.dimjoin.jobs.facts.Facts.directories;
import static io.dimjoin.jobs.facts.Facts.shortfalls;
import static io.dimjoin.jobs.facts.Facts.spec;
import static io.dimjoin.jobs.facts.Facts.write;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.jobs.config.FactSpec;
import io.dimjoin.jobs.config.TableLocation;
import io.dimjoin.jobs.metastore.HiveClient;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HiveFactsTest {
  @TempDir Path folder;

  @BeforeAll
  static void createDatabase() {
    sql("create database table_facts");
  }

  @Test
  void findsTheDaysPartitionsWhereverTheyLie() throws IOException {
    create("hourly", "app_id string, day int, hour string");
    write(folder, "hourly/app_id=0069/day=20180303/hour=01/a", "far/away/a");
    write(folder, "hourly/app_id=0069/day=20180303/hour=02/unregistered");
    write(folder, "hourly/app_id=0069/day=20180304/hour=01/a");
    add("hourly", "app_id='0069', day=20180303, hour='01'", null);
    add("hourly", "app_id='0069', day=20180304, hour='01'", null);
    add("hourly", "app_id='a/b (c+)', day=20180303, hour=null", folder.resolve("far/away"));
    FactSource source = open("HOURLY");
    List<FactUnit> units = source.units(DAY);

    assertThat(source.identity()).isEqualTo("table_facts.hourly");
    assertThat(source.declaredSchema()).contains(StructType.fromDDL("tmpId string, n bigint"));
    assertThat(source.partitionSchema())
        .isEqualTo(StructType.fromDDL("app_id string, day int, hour string"));
    assertThat(directories(units))
        .containsExactly(
            "app_id=0069/day=20180303/hour=01",
            "app_id=a%2Fb (c+)/day=20180303/hour=__HIVE_DEFAULT_PARTITION__");
    assertThat(units.get(1).partitions().get(0).values())
        .isEqualTo(Arrays.asList("a/b (c+)", "20180303", null));
    assertThat(Path.of(units.get(1).files().get(0).uri())).isEqualTo(folder.resolve("far/away/a"));
    assertThat(open("hourly", "app_id=a/b (c+)").units(DAY)).containsExactly(units.get(1));
    assertThat(open("hourly", "app_id=69").units(DAY)).isEmpty();
    assertThat(source.shortfalls(DAY, units)).isEmpty();

    var above = new org.apache.hadoop.fs.Path(folder.resolve("far").toString());
    assertFails(INVALID, () -> source.checkApartFrom(above, units))
        .hasMessageContaining("overlaps");

    FileUtils.deleteDirectory(folder.resolve("far").toFile());
    assertThat(shortfalls(source))
        .singleElement()
        .asString()
        .contains("far/away, which does not exist");
  }

  @Test
  void readsSparksOwnTablesAndADayOfTypeDate() {
    sql("create table table_facts.dated (n int, Day date) using parquet partitioned by (Day)");
    sql("insert into table_facts.dated values (1, date'2018-03-03'), (2, date'2018-03-04')");
    assertThat(directories(open("dated").units(DAY))).containsExactly("Day=2018-03-03");
  }

  @Test
  void findsADayWithEscapesAndItsSuccessFile() throws IOException {
    create("marked", "app_id string, day string, hour string");
    for (String app : List.of("1", "2")) {
      write(folder, "marked/app_id=" + app + "/day=2018%2F03%2F03/hour=00/a");
      add("marked", "app_id='" + app + "', day='2018/03/03', hour='00'", null);
    }
    write(folder, "marked/_SUCCESS", "marked/app_id=1/day=2018%2F03%2F03/_SUCCESS");

    assertThat(shortfalls(open(spec(table("marked"), null, "yyyy/MM/dd", 1, true))))
        .singleElement()
        .asString()
        .startsWith("app_id=2/day=2018%2F03%2F03/hour=00 has no _SUCCESS");
  }

  @Test
  void refusesWhatIsNotPlainPartitionedParquet() {
    sql("create table table_facts.text (n int) partitioned by (day string) stored as textfile");
    assertFails(INVALID, () -> open("text")).hasMessageContaining("TextInputFormat");

    sql("create table table_facts.flat (n int) stored as parquet");
    assertFails(INVALID, () -> open("flat")).hasMessageContaining("has no partitions");

    sql("create view table_facts.seen as select 1 as n");
    assertFails(INVALID, () -> open("seen")).hasMessageContaining("is a view");

    sql(
        "create table table_facts.acid (n int) partitioned by (day string) stored as orc"
            + " clustered by (n) into 2 buckets tblproperties ('transactional' = 'true')");
    assertFails(INVALID, () -> open("acid")).hasMessageContaining("transactional");

    assertFails(INPUT_MISSING, () -> open("absent")).hasMessageContaining("table_facts.absent");
  }

  @Test
  void refusesAPartitionInAnotherFormatAndAContradictingJobFile() throws Exception {
    create("mixed", "day string");
    add("mixed", "day='20180303'", null);
    HiveMetaStoreClient hive = HiveClient.open();
    var partition = hive.getPartition("table_facts", "mixed", List.of("20180303"));
    partition.getSd().setInputFormat("org.apache.hadoop.mapred.TextInputFormat");
    hive.alter_partition("table_facts", "mixed", partition, null);

    assertFails(INVALID, () -> open("mixed").units(DAY))
        .hasMessageContaining("day=20180303 of table table_facts.mixed is not stored as Parquet");
    assertFails(INVALID, () -> open(spec(table("mixed"), List.of("a", "day"), "yyyy", 0, false)))
        .hasMessageContaining("fact.partition-by");
  }

  private void create(String name, String partitions) {
    sql(
        ("create external table table_facts.%s (tmpId varchar(40), n bigint) partitioned by (%s)"
                + " stored as parquet location '%s'")
            .formatted(name, partitions, folder.resolve(name)));
  }

  private static void add(String name, String partition, Path location) {
    String place = location == null ? "" : " location '" + location + "'";
    sql("alter table table_facts." + name + " add partition (" + partition + ")" + place);
  }

  private static TableLocation table(String name) {
    return new TableLocation.Table("table_facts", name);
  }

  private static FactSource open(String name, String... filter) {
    return open(spec(table(name), null, "yyyyMMdd", 0, false), filter);
  }

  private static FactSource open(FactSpec spec, String... filter) {
    return FactSource.open(
        spec, PartitionFilter.parse(List.of(filter)), new Configuration(), Shared::spark);
  }

  private static void sql(String statement) {
    Shared.spark().sql(statement);
  }
}
