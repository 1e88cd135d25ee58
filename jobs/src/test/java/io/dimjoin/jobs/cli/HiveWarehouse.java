package io.dimjoin.jobs.cli;

import io.dimjoin.testing.HiveOnHBase;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;

/** The tables that {@code conf/app_hour_hive.conf} names, in the shared metastore. */
final class HiveWarehouse {
  static final String JOB =
      Shared.PROJECT.resolve("conf/app_hour_hive.conf").toAbsolutePath().toString();

  private HiveWarehouse() {}

  static void create() {
    SparkSession spark = Shared.spark();
    HiveOnHBase.create(
        spark,
        "default",
        "app_uuid_info_test",
        "row_key string, value map<string,string>",
        ":key,v:",
        Map.of("hbase.table.name", TextRows.table("01 int_20=5", "1 int_20=6", "t2 price=12.5")));
    spark.sql("create database if not exists tmp");
    spark.sql("create database if not exists dw");
    spark.sql(
        """
        create table tmp.ods_app_hour (uuid string, tmp_id string, eguan_id string, os string,
          device_id string, price decimal(9,2)) partitioned by (app_id string, day string, hour string)
        stored as parquet
        """);
    add("6069", "20180303", "01", Shared.folder("hour"));
    add("6069", "20180303", "02", Shared.folder("else where").resolve("hour=7"));
    add("6069", "20180302", "01", Shared.folder("hour"));
    add("7001", "20180303", "01", Shared.folder("hour"));
  }

  private static void add(String app, String day, String hour, Path location) {
    Shared.spark()
        .sql(
            """
            select concat('%s', pos) uuid, col tmp_id, 'e' eguan_id, 'ios' os, 'd' device_id,
              cast(pos / 4 as decimal(9,2)) price from posexplode(array('01', 't2', 'zz', null))
            """
                .formatted(app + day + hour))
        .coalesce(1)
        .write()
        .mode("overwrite")
        .parquet(location.toString());
    Shared.spark()
        .sql(
            "alter table tmp.ods_app_hour add partition (app_id='%s', day='%s', hour='%s') location '%s'"
                .formatted(app, day, hour, location));
  }

  /** The plain join that the job stands for, for app 6069 on 3 March. */
  static List<String> plainJoin() {
    return query(
        """
        select a.tmp_id, a.uuid, a.eguan_id, a.device_id, b.row_key, b.value.int_20
        from tmp.ods_app_hour a left outer join (select * from values ('01', map('int_20', '5')),
          ('1', map('int_20', '6')), ('t2', map('price', '12.5')) t(row_key, value)) b
          on a.tmp_id = b.row_key
        where a.app_id = '6069' and a.day = '20180303'
        """);
  }

  /** In a session that has cached nothing. */
  static List<String> query(String sql) {
    return TextRows.lines(Shared.spark().newSession().sql(sql));
  }
}
