package io.dimjoin.jobs.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.ByteString;
import io.dimjoin.CellAddress;
import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.Encoding;
import io.dimjoin.HBaseSettings;
import io.dimjoin.History;
import io.dimjoin.TextFormat;
import io.dimjoin.jobs.analysis.Analyzer;
import io.dimjoin.jobs.config.Job.LocatedText;
import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkFiles;
import org.apache.spark.sql.types.DataType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JobFileTest {
  static final String SMALLEST =
      """
      fact.path = "/in"
      dimensions.device { table = info, columns { city = "v:city", value = "v:" } }
      joins = [{ dimension = device, key = tmp_id, select = [city] }]
      output.path = "/out"
      """;
  private static final LocalDate DAY = LocalDate.of(2018, 3, 3);
  private static final ZoneId ZONE = ZoneId.of("Asia/Shanghai");

  @TempDir Path folder;

  @Test
  void givesDefaults() throws IOException {
    Job job = read(SMALLEST);

    assertThat(job.hbase()).isEqualTo(HBaseSettings.DEFAULTS);
    assertThat(job.fact().partitionBy()).isNull();
    assertThat(job.fact().dayColumns()).containsExactly("day");
    assertThat(job.fact().dayFormat().format(DAY)).isEqualTo("20180303");
    assertThat(job.timeZone()).isNull();
    assertThat(job.broadcastMaxBytes()).isNull();
    assertThat(job.usesHive()).isFalse();
    String line = job.file() + ":3";
    assertThat(job.joins())
        .containsExactly(
            new JoinSpec(
                "device",
                "device",
                JoinSpec.Type.LEFT,
                new LocatedText("tmp_id", line),
                null,
                List.of(new LocatedText("city", line)),
                null,
                Map.of(),
                100));
    assertThat(device(job))
        .isEqualTo(
            Dimension.of(
                    "info", DimensionColumn.of("city", "v:city"), DimensionColumn.of("value", "v:"))
                .withText(TextFormat.standard(ZONE)));
    assertThat(job.dimensions().get("device").isSameEveryDay()).isTrue();
  }

  @Test
  void readsEverySetting() throws IOException {
    Job job =
        read(
            """
            hbase { quorum = "a:1,b:2", timeout = 5s, batch-size = 7, max-rows-per-second = 9
              properties { "hbase.rpc.timeout" = 030, hbase.client.pause = 1 } }
            fact { table = tmp.ods, partition-by = [dt, hour], day-column = dt, day-format = yyyy-MM-dd
              require { hours = 24, success-file = true }, select = [a, dt], drop = [b], where = "a > 0" }
            dimensions.device {
              table = "ns:info_"${day}, snapshot = "s_"${day}, as-of = end-of-day
              on-bad-cell = as-null, read = scan, optional = [WHEN]
              null-marker = "", item-separator = ",", key-separator = "\\\\x01"
              columns {
                when { cell = "v:\\\\x80\\\\x0B", type = timestamp, encoding = phoenix }
                tags { cell = "v:t_.*", type = "map<int,bigint>", key-encoding = binary, hide-prefix = true }
                id { cell = ":key", type = "struct<appId:int,user:string>", optional = true }
              }
            }
            joins = [{ dimension = device, as = d, type = inner, key = a, keys = [01, "02", 1e3, "\\\\xFF"]
              min-match-rate = 0.5, min-rows = 3 }]
            output.table = enriched
            time-zone = Asia/Shanghai
            broadcast.max-size = 2m
            spark { "spark.a.b" = 1, sql.ansi.enabled = true, c = "${env:HOME}" }
            """);

    assertThat(job.hbase())
        .isEqualTo(
            new HBaseSettings(
                "a:1,b:2",
                Duration.ofSeconds(5),
                7,
                9,
                Map.of("hbase.rpc.timeout", "030", "hbase.client.pause", "1")));
    FactSpec fact = job.fact();
    assertThat(fact.location()).isEqualTo(new TableLocation.Table("tmp", "ods"));
    assertThat(fact.partitionBy()).containsExactly("dt", "hour");
    assertThat(fact.requiredHours()).isEqualTo(24);
    assertThat(fact.requiresSuccessFile()).isTrue();
    assertThat(fact.select()).extracting(LocatedText::text).containsExactly("a", "dt");
    assertThat(fact.drop()).extracting(LocatedText::text).containsExactly("b");
    assertThat(fact.where().text()).isEqualTo("a > 0");
    assertThat(device(job))
        .isEqualTo(
            new Dimension(
                "ns:info_2018-03-03",
                List.of(
                    DimensionColumn.of("when", "v:\\x80\\x0B")
                        .withType(DataType.fromDDL("timestamp"))
                        .withEncoding(Encoding.PHOENIX)
                        .asOptional(),
                    new DimensionColumn(
                        "tags",
                        new CellAddress.Family(ByteString.utf8("v"), ByteString.utf8("t_"), true),
                        DataType.fromDDL("map<int,bigint>"),
                        Encoding.TEXT,
                        Encoding.BINARY,
                        false),
                    DimensionColumn.of("id", ":key")
                        .withType(DataType.fromDDL("struct<appId:int,user:string>"))
                        .asOptional()),
                new TextFormat(ByteString.utf8(""), (byte) ',', (byte) 1, ZONE, "UTF-8"),
                Dimension.OnBadCell.AS_NULL,
                Instant.parse("2018-03-03T16:00:00Z"),
                new Dimension.HBase(Dimension.Read.SCAN, "s_2018-03-03", History.UNDECLARED)));
    assertThat(job.dimensions().get("device").isSameEveryDay()).isFalse();
    JoinSpec join = job.joins().get(0);
    assertThat(join.keys()).map(ByteString::toString).containsExactly("01", "02", "1e3", "\\xFF");
    assertThat(join)
        .extracting(JoinSpec::name, JoinSpec::type, JoinSpec::minMatchRates, JoinSpec::minRows)
        .containsExactly("d", JoinSpec.Type.INNER, Map.of("default", 0.5), 3L);
    assertThat(job.output()).isEqualTo(new TableLocation.Table("default", "enriched"));
    assertThat(job.timeZone()).isEqualTo(ZONE);
    assertThat(job.broadcastMaxBytes()).isEqualTo(2L << 20);
    assertThat(job.spark())
        .isEqualTo(
            Map.of("spark.a.b", "1", "spark.sql.ansi.enabled", "true", "spark.c", "${env:HOME}"));
  }

  @Test
  void laysItsOwnSettingsOverAHiveTable() throws IOException {
    String text = SMALLEST + "dimensions.other { hive-table = db.t, optional = [x], read = get }";
    var spec = (HBaseDimensionSpec) read(text).dimensions().get("other");
    Dimension hive =
        Dimension.of("t", DimensionColumn.of("x", "v:x"))
            .withText(TextFormat.standard(ZoneId.of("UTC")).withNullMarker(ByteString.utf8("-")));

    Dimension dimension = spec.on(DAY, ZONE, Map.of(new TableLocation.Table("db", "t"), hive)::get);

    assertThat(dimension.columns().get(0).optional()).isTrue();
    assertThat(dimension.hbase().read()).isEqualTo(Dimension.Read.GET);
    assertThat(dimension.text()).isEqualTo(hive.text().withZone(ZONE));
    assertThatThrownBy(
            () -> spec.on(DAY, ZONE, t -> Dimension.of("t", DimensionColumn.of("y", "v:y"))))
        .hasMessageContaining("job.conf:5: optional lists 'x'");
  }

  @Test
  void setsReachSubstitutionsAndJoins() throws IOException {
    Job job =
        read(
            SMALLEST
                + """
                vars.env = test
                output.path = "/dw/"${vars.env}
                fact.where = "a = 1"
                spark { "spark.sql.shuffle.partitions" = 400 }
                """,
            "vars.env=first",
            "vars.env=prod",
            "vars.key=01",
            "fact.path=/my data/a,b=c#d",
            "fact.where=null",
            "fact.drop=[a, b]",
            "joins.DEVICE.key=concat(a, ', ', ${vars.key})",
            "joins.device.keys=[${vars.key}, 02]",
            "dimensions.device.table=t_${day}",
            "spark.sql.shuffle.partitions=8");

    assertThat(job.output()).isEqualTo(new TableLocation.Directory("/dw/prod"));
    assertThat(job.fact().location()).isEqualTo(new TableLocation.Directory("/my data/a,b=c#d"));
    assertThat(job.fact().where()).isNull();
    assertThat(job.fact().drop())
        .containsExactly(new LocatedText("a", "--set"), new LocatedText("b", "--set"));
    JoinSpec join = job.joins().get(0);
    assertThat(join.key()).isEqualTo(new LocatedText("concat(a, ', ', 01)", "--set"));
    assertThat(join.keys()).map(ByteString::toString).containsExactly("01", "02");
    assertThat(join.select()).containsExactly(new LocatedText("city", job.file() + ":3"));
    assertThat(device(job).table()).isEqualTo("t_20180303");
    assertThat(job.spark()).isEqualTo(Map.of("spark.sql.shuffle.partitions", "8"));
  }

  @Test
  void readsFilesAsWindowsSavesThem() throws IOException {
    String text = "# 设备\n" + SMALLEST + "fact.where = \"\"\"os = '安卓'\n or true\"\"\"\n";
    Job clean = read(text);
    Path file = Files.createDirectory(folder.resolve("my jobs")).resolve("job 1.conf");
    Files.writeString(file, "\uFEFF" + text.replace("\n", "\r\n"));

    Job job = Analyzer.read(file.toString(), List.of());

    assertThat(job.fact().where()).isEqualTo(new LocatedText("os = '安卓'\n or true", file + ":7"));
    assertThat(job.fingerprint()).isEqualTo(clean.fingerprint());
    assertThat(read(text.replace('\n', '\r')).fingerprint()).isEqualTo(clean.fingerprint());
    Files.writeString(file, text, Charset.forName("GBK"));
    assertThatThrownBy(() -> Analyzer.read(file.toString(), List.of()))
        .hasMessage(file + ": this is not UTF-8 text. Save it as UTF-8.");
  }

  @Test
  void findsAShippedCopyAndItsIncludes() throws IOException {
    Files.writeString(folder.resolve("enrich.conf"), "include \"rest.conf\"");
    Files.writeString(folder.resolve("rest.conf"), SMALLEST);

    Job job;
    System.setProperty("spark.files", folder.resolve("enrich.conf").toUri().toString());
    try {
      job = Analyzer.read("/etc/jobs/enrich.conf", List.of());
    } finally {
      System.clearProperty("spark.files");
    }

    assertThat(job.file()).isEqualTo(folder.resolve("enrich.conf").toString());
    assertThat(job.joins().get(0).key().origin()).isEqualTo(folder.resolve("rest.conf") + ":3");
    String uri = "file:" + folder.resolve("enrich.conf");
    assertThat(Analyzer.read(uri, List.of()).joins().get(0).key().origin())
        .isEqualTo("file:" + folder.resolve("rest.conf") + ":3");
  }

  @Test
  void looksInSparksFilesAndListsThePlacesTried() throws IOException {
    Path shipped = Files.writeString(Shared.folder("shipped").resolve("shipped.conf"), SMALLEST);
    Shared.spark().sparkContext().addFile(shipped.toString());

    assertThat(Analyzer.read("/etc/jobs/shipped.conf", List.of()).file())
        .isEqualTo(SparkFiles.get("shipped.conf"));
    assertThatThrownBy(() -> Analyzer.read("/etc/jobs/absent.conf", List.of()))
        .hasMessageContainingAll("/etc/jobs/absent.conf", SparkFiles.get("absent.conf"));
  }

  @Test
  void fingerprintsWhatDecidesTheRows() throws IOException {
    String base = read(SMALLEST).fingerprint();
    // Outputs store it, so a change here makes every published day stale.
    assertThat(base).isEqualTo("1-a7e996cd350335e9268c100bcb1dd4e0");
    for (String same :
        List.of(
            "hbase.quorum=zk",
            "hbase.timeout=1s",
            "dimensions.device.read=scan",
            "spark.sql.shuffle.partitions=1",
            "broadcast.max-size=1m",
            "joins.device.min-rows=1",
            "joins.device.type=left",
            "dimensions.unused.hive-table=t",
            "fact.require.hours=24")) {
      assertThat(read(SMALLEST, same).fingerprint()).as(same).isEqualTo(base);
    }
    String reordered =
        "# note\ndimensions.device.columns.value = \"v:\"\n"
            + SMALLEST.replace(", value = \"v:\"", "");
    assertThat(read(reordered).fingerprint()).isEqualTo(base);
    for (String other :
        List.of(
            "fact.path=/b",
            "fact.where=a",
            "fact.drop=[a]",
            "fact.select=[a]",
            "time-zone=UTC",
            "joins.device.key=b",
            "joins.device.keys=[01]",
            "joins.device.type=inner",
            "joins.device.select=[value]",
            "dimensions.device.table=b",
            "dimensions.device.snapshot=b",
            "dimensions.device.as-of=end-of-day",
            "dimensions.device.on-bad-cell=as-null",
            "dimensions.device.null-marker=",
            "dimensions.device.columns.city=v:town",
            "dimensions.device.columns.more=w:x",
            "spark.sql.ansi.enabled=true")) {
      assertThat(read(SMALLEST, other).fingerprint()).as(other).isNotEqualTo(base);
    }
  }

  private Job read(String text, String... sets) throws IOException {
    return Analyzer.read(
        Files.writeString(folder.resolve("job.conf"), text).toString(), List.of(sets));
  }

  private static Dimension device(Job job) {
    return ((HBaseDimensionSpec) job.dimensions().get("device"))
        .on(DAY, ZONE, Map.<TableLocation.Table, Dimension>of()::get);
  }
}
