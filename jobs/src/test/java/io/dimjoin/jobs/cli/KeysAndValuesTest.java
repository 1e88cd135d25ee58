package io.dimjoin.jobs.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.Counters;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.util.Bytes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Row keys and cells as real tables have them, each through a whole job. */
class KeysAndValuesTest {
  private static final String ZERO = "00000000-0000-0000-0000-000000000000";
  private static final String PARTITION = "app_id=6069/day=20180303/hour=01";

  private static String table;

  private final Sandbox sandbox = new Sandbox();

  @BeforeAll
  static void fill() {
    table =
        TextRows.table(
            "u1 n=one",
            "null n=letters",
            ZERO + " n=everybody",
            "9007199254740992 n=even",
            "9007199254740993 n=odd",
            "01 n=padded",
            "1 n=bare",
            "03 n=unlisted",
            "4b84_6069_u1001 n=md5",
            "87_6069_u1001 n=floorMod",
            "35_6069_u1001 n=masked",
            "\\x00\\x00\\x17\\xB5\\x00\\x00\\x00\\x00\\x00\\x00\\x03\\xE9 n=binary",
            "\\x06\\x80\\x00\\x17\\xB5u1001 \\x80\\x0B=beijing",
            "r1 age= s= text=113 int=\\x00\\x00\\x00\\x15 signed=\\x80\\x00\\x00\\x15 t_a=1 t_A=2",
            "r2 s=null signed=\\x7F\\xFF\\xFF\\xFF json={\"geo\":{\"city\":\"北京\"}}",
            "r3 age=30 s=\\N list=1\\x022");
  }

  @Test
  void asksOnlyForTheDistinctKeys() {
    sandbox.addFacts(
        PARTITION,
        "select explode(array('u1', 'u1', 'zz', null, '', '%1$s', '%1$s', repeat('x', 32768))) id"
            .formatted(ZERO));
    job(
        "read = get, columns.n = \"v:n\"",
        "{ dimension = d, key = \"nullif(id, '%s')\", select = [n] }".formatted(ZERO));
    Counters counters = Counters.start(table);

    JobRun run = run().exits(0);

    assertThat(counters.reads()).isEqualTo(2);
    assertThat(Stream.of("matched", "missed", "noKey").map(count -> run.join(0).get(count).asInt()))
        .containsExactly(2, 1, 5);
    assertThat(TextRows.lines(sandbox.result().where("n is not null").select("id", "n")))
        .containsExactly("u1|one", "u1|one");
    assertThat(sandbox.result().count()).isEqualTo(8);
  }

  @Test
  void asksForEachOfManyKeysOnce() {
    String large = TextRows.table(IntStream.range(0, 10_000).mapToObj(i -> i + " n=" + i).toList());
    sandbox.addFacts(PARTITION, "select id % 2500 * 4 id from range(5000)");
    job(
        "read = get, columns.n = \"v:n\", table = " + large,
        "{ dimension = d, key = id, select = [n] }");
    Counters counters = Counters.start(large);

    run().exits(0);

    assertThat(counters.reads()).isEqualTo(2500);
    assertThat(sandbox.result().where("n = string(id)").count()).isEqualTo(5000);
  }

  @Test
  void takesALongListOfKeys() {
    sandbox.addFacts(PARTITION, "select explode(array('1', '01')) id");
    String keys = IntStream.range(0, 200_000).boxed().toList().toString();
    job(
        "columns.n = \"v:n\"",
        "{ dimension = d, key = id, select = [n], keys = %s }".formatted(keys));

    run().exits(0);

    assertThat(sandbox.rows("id", "n")).containsExactly("01|null", "1|bare");
  }

  @Test
  void comparesKeysAsText() {
    sandbox.addFacts(
        PARTITION,
        "select * from values (9007199254740992, '01'), (9007199254740993, '1'), (1, '03') t(big, id)");
    job(
        "columns.n = \"v:n\"",
        """
        { dimension = d, key = big, select = ["n as by_number", row_key] }
        { dimension = d, as = listed, key = id, keys = [01, 02], select = ["n as by_list"] }
        """);

    run().exits(0);

    assertThat(sandbox.rows("id", "by_number", "row_key", "by_list"))
        .containsExactly(
            "01|even|9007199254740992|padded", "03|bare|1|null", "1|odd|9007199254740993|null");
  }

  @Test
  void buildsSaltedBinaryAndPhoenixKeys() {
    sandbox.addFacts(
        PARTITION, "select * from values ('u1001', 1001), (null, null) t(uid, number)");
    job(
        "columns { n = \"v:n\", city = \"v:\\\\x80\\\\x0B\" }",
        """
        { dimension = d, as = a, select = ["n as a"]
          key = "concat(substr(md5(uid), 1, 4), '_', app_id, '_', uid)" }
        { dimension = d, as = b, select = ["n as b"]
          key = "concat(pmod(java_hash(concat(app_id, '_', uid)), 100), '_', app_id, '_', uid)" }
        { dimension = d, as = c, select = ["n as c"]
          key = "concat((java_hash(app_id || '_' || uid) & 2147483647) % 100, '_6069_', uid)" }
        { dimension = d, as = e, select = ["n as e", "hex(row_key) as bytes"]
          key = "concat(hbase_bytes(int(app_id)), hbase_bytes(bigint(number)))" }
        { dimension = d, as = f, select = [city], key = "phoenix_key(16, int(app_id), uid)" }
        """);

    run().exits(0);

    assertThat(sandbox.rows("a", "b", "c", "e", "bytes", "city"))
        .containsExactly(
            "md5|floorMod|masked|binary|000017B500000000000003E9|beijing",
            "null|null|null|null|null|null");
  }

  @Test
  void decodesCellsAsDeclared() {
    sandbox.addFacts(PARTITION, "select explode(array('r1', 'r2', 'r3', 'r4')) id");
    job(
        """
        columns {
          age { cell = "v:age", type = int }
          s = "v:s"
          text { cell = "v:text", type = bigint }
          plain { cell = "v:int", type = int, encoding = binary }
          signed { cell = "v:signed", type = int, encoding = phoenix }
          json = "v:json"
          list { cell = "v:list", type = "array<int>" }
          tags { cell = "v:t_.*", type = "map<string,int>", hide-prefix = true }
        }
        """,
        """
        { dimension = d, key = id
          select = [row_key, age, s, text, plain, signed, "get_json_object(json, '$.geo.city') as city"
                    list, "tags['a'] as small", "tags['A'] as capital", tags] }
        """);

    run().exits(0);

    assertThat(
            sandbox.rows(
                "id",
                "row_key",
                "age",
                "s",
                "text",
                "plain",
                "signed",
                "city",
                "string(list)",
                "small",
                "capital",
                "string(tags)"))
        .containsExactly(
            "r1|r1|null||113|21|21|null|null|1|2|{A -> 2, a -> 1}",
            "r2|r2|null|null|null|null|-1|北京|null|null|null|{}",
            "r3|r3|30|null|null|null|null|null|[1, 2]|null|null|{}",
            "r4|null|null|null|null|null|null|null|null|null|null|null");
    assertThat(TextRows.lines(sandbox.result().where("s = 'null'").select("id")))
        .containsExactly("r2");

    run("--set=dimensions.d.null-marker=\"null\"").exits(0);

    assertThat(sandbox.rows("id", "s")).containsExactly("r1|", "r2|null", "r3|\\N", "r4|null");
    assertThat(sandbox.result().where("s is null").count()).isEqualTo(2);
  }

  @Test
  void tellsACellThatWasNeverSeenFromMissingRows() {
    TextRows.put(table, IntStream.range(0, 120).mapToObj(i -> "p" + i + " \\x80\\x0B=x").toList());
    sandbox.addFacts(PARTITION, "select concat('p', id) id from range(120)");
    job("columns.city = \"v:CITY\"", "{ dimension = d, key = id, select = [city] }");

    assertThat(run().exits(5).err())
        .contains("The rows exist", "v:CITY", "never seen", "v:\\x80\\x0B");
  }

  @Test
  void readsValuesAsOfTheEndOfTheDayInTheJobsZone() throws IOException {
    TableName name = TableName.valueOf("crm_history:plans");
    byte[] family = Bytes.toBytes("v");
    try (Admin admin = Shared.hbase().connection().getAdmin()) {
      admin.createNamespace(NamespaceDescriptor.create(name.getNamespaceAsString()).build());
      admin.createTable(
          TableDescriptorBuilder.newBuilder(name)
              .setColumnFamily(
                  ColumnFamilyDescriptorBuilder.newBuilder(family).setMaxVersions(3).build())
              .build());
    }
    long midnight = Instant.parse("2018-03-03T16:00:00Z").toEpochMilli();
    byte[] plan = Bytes.toBytes("plan");
    try (Table plans = Shared.hbase().connection().getTable(name)) {
      plans.put(
          new Put(Bytes.toBytes("u1"))
              .addColumn(family, plan, midnight - 1, Bytes.toBytes("free"))
              .addColumn(family, plan, midnight, Bytes.toBytes("paid")));
    }
    for (String day : List.of("20180302", "20180303", "20180304")) {
      sandbox.addFacts("app_id=1/day=" + day + "/hour=00", "select 'u1' id");
    }
    job(
        """
        table = "crm_history:plans", as-of = end-of-day
        columns { plan = "v:plan", written { cell = ":timestamp", type = bigint } }
        """,
        "{ dimension = d, key = id, select = [plan, written] }");
    String zone = "--set=time-zone=Asia/Shanghai";

    sandbox.dimjoin("backfill", "--from=20180302", "--to=20180304", zone).exits(0);

    assertThat(sandbox.rows("day", "plan", "written"))
        .containsExactly(
            "20180302|null|null", "20180303|free|" + (midnight - 1), "20180304|paid|" + midnight);
    assertThat(sandbox.dimjoin("lookup", "d", "u1", "--day=20180303", zone).exits(0).out())
        .contains("plan string = free")
        .doesNotContain("paid");
    assertThat(run("--set=dimensions.d.table=" + table).exits(2).err())
        .contains("keeps one version", table);
  }

  @Test
  void readsEachDaysOwnTable() throws IOException {
    for (String day : List.of("2018-03-02", "2018-03-03")) {
      TextRows.put(
          Shared.hbase().createTable("dated_" + day, "v").toString(), List.of("u1 n=" + day));
    }
    for (String day : List.of("2018-03-02", "2018-03-03", "2018-03-04")) {
      sandbox.addFacts("dt=" + day, "select 'u1' id");
    }
    sandbox.job(
        """
        fact { partition-by = [dt], day-column = dt, day-format = "yyyy-MM-dd" }
        dimensions.d { table = "dated_"${day}, columns.n = "v:n" }
        joins = [{ dimension = d, key = id, select = [n] }]
        """);

    sandbox.dimjoin("backfill", "--from=20180302", "--to=20180303").exits(0);

    assertThat(sandbox.dimjoin("run", "--day=20180304").exits(3).err())
        .contains("dated_2018-03-04");
    assertThat(sandbox.rows("dt", "n"))
        .containsExactly("2018-03-02|2018-03-02", "2018-03-03|2018-03-03");
  }

  private void job(String dimension, String joins) {
    sandbox.job("dimensions.d { table = %s\n%s }\njoins = [%s]".formatted(table, dimension, joins));
  }

  private JobRun run(String... more) {
    return sandbox.dimjoin(
        "run", Stream.concat(Stream.of("--day=20180303"), Stream.of(more)).toArray(String[]::new));
  }
}
