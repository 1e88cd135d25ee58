package io.dimjoin.bench;

import static io.dimjoin.bench.Contender.dimjoin;
import static io.dimjoin.bench.Contender.handWritten;

import io.dimjoin.bench.Contender.Role;
import io.dimjoin.bench.GeneratedFacts.AppDay;
import io.dimjoin.bench.HandWritten.Way;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Contenders whose times are compared with the first one's, which is dimjoin. Those that read the
 * same facts must give the same output. To add a workload, add it to {@link #all}.
 */
record Workload(String name, List<Contender> contenders, @Nullable Judge judge) {
  /** Works out from the facts what the output must be, for a workload that has no rival. */
  interface Judge {
    ParquetTable.Checksum expected(ParquetTable facts, Task task, Folders folders)
        throws IOException, SQLException;
  }

  private static final int APP = 6069;
  private static final int WIDE = 181;
  private static final int NARROW = 12;
  private static final int KEYS = 190_000;
  private static final int UNKNOWN_EVERY = 25;
  private static final Lookup DEVICE = Lookup.device(DimensionTable.DEVICE, "left");
  private static final List<Lookup> STAR =
      List.of(
          new Lookup(
              DimensionTable.DEVICE, "tmp_id", List.of("int_20", "city", "account_id"), "left"),
          new Lookup(DimensionTable.ACCOUNT, "account_id", List.of("tier", "points"), "left"),
          new Lookup(DimensionTable.CHANNEL, "channel_id", List.of("channel_name"), "left"));

  static List<Workload> all(Scale scale) {
    Devices devices = Devices.at(scale);
    List<AppDay> wideDay = day(scale, 3_000_000, KEYS);
    Task wide = task("wide", WIDE, devices, wideDay);
    Task narrow = task("narrow", NARROW, devices, day(scale, 12_000_000, KEYS));
    Task backfill = task("backfill", WIDE, devices, tenDays(scale));
    // With one key in 25 unknown, these name 60% of the dimension.
    Task dense = task("dense", NARROW, devices, day(scale, 12_000_000, 3_125_000));
    Facts halfKnown = new GeneratedFacts("filtered", WIDE, devices, 1, 2, wideDay);
    Facts inBothTables =
        new GeneratedFacts(
            "scale-dimension", NARROW, devices, 10, UNKNOWN_EVERY, day(scale, 1_000_000, 50_000));
    Task fromFile = task(wide.facts(), Lookup.device(DimensionTable.DEVICE_FILE, "left"));
    Task inIceberg = task(new InIceberg(wide.facts()), DEVICE);
    List<Workload> tuned =
        List.of(
            of(
                "wide",
                dimjoin(wide),
                handWritten("hand-written", Way.GETS, wide),
                DuckDb.contender(Role.PEER, wide),
                dimjoin(wide).variant("dimjoin, 1 GB heap", "1g"),
                handWritten("hbase-spark, broadcast hint", Way.CONNECTOR, wide)),
            fourApps("wide-x4", wide),
            of(
                "wide-iceberg",
                dimjoin(inIceberg),
                handWritten("hand-written", Way.ICEBERG, inIceberg)),
            of(
                "wide-parquet",
                dimjoin(fromFile),
                handWritten("Spark's broadcast join", Way.FILE, fromFile)),
            fourApps("wide-parquet-x4", fromFile),
            asOf(wide),
            overDays("backfill", backfill),
            NewColumn.workload(task(new InIceberg(backfill.facts()), DEVICE)),
            overDays("many-small", task("many-small", WIDE, devices, manyApps(scale))),
            of(
                "narrow",
                dimjoin(narrow),
                handWritten("hand-written", Way.GETS, narrow),
                DuckDb.contender(Role.PEER, narrow)),
            fourApps("narrow-x4", narrow),
            of(
                "dense",
                dimjoin(dense),
                handWritten("hand-written", Way.GETS, dense),
                handWritten("hand-written full scan", Way.FULL_SCAN, dense)),
            pair("star", new Task(wide.facts(), STAR)),
            pair("filtered", task(halfKnown, Lookup.device(DimensionTable.DEVICE, "inner"))),
            pair("tiny", tiny(scale)),
            pair("many-keys", task("many-keys", 40, devices, day(scale, 2_000_000, 800_000))),
            pair("few-keys", task("few-keys", 25, devices, day(scale, 3_000_000, 1000))),
            // A million known keys, and so as many rows.
            MapLookups.workload(
                task("java", NARROW, devices, day(scale, 2_000_000, 1_041_667)).facts()),
            of("enrich-java", Contender.enrich(wide), handWritten("hand-written", Way.GETS, wide)),
            of(
                "enrich-python",
                Contender.enrich(wide)
                    .onPySpark(
                        Folders.PROJECT
                            .resolve("jobs/src/test/resources/python/enrich_bench.py")
                            .toAbsolutePath()
                            .toString()),
                handWritten("hand-written", Way.GETS, wide).onPySpark(HandWritten.class.getName())),
            SqlQueries.in(wide.facts(), devices),
            SqlQueries.join(wide.facts(), devices),
            SqlQueries.scan(wide.facts(), devices),
            new Oversize(scale).largeRows(),
            new Oversize(scale).hotKey(),
            of(
                "scale-facts",
                dimjoin(task(new LinkedFacts("scale-facts-1", backfill.facts(), 1), DEVICE)),
                dimjoin(task(new LinkedFacts("scale-facts-10", backfill.facts(), 10), DEVICE))
                    .variant("dimjoin, 10x the facts", null)),
            of(
                "scale-dimension",
                dimjoin(task(inBothTables, Lookup.device(DimensionTable.DEVICE_TENTH, "left"))),
                dimjoin(task(inBothTables, DEVICE)).variant("dimjoin, 10x the dimension", null)),
            foundRows(
                scale,
                task("dense-tenth", NARROW, devices, day(scale, 12_000_000, 312_500)),
                dense));
    return Stream.concat(tuned.stream(), new OtherShapes(scale).workloads().stream()).toList();
  }

  static Task tiny(Scale scale) {
    return task("tiny", WIDE, Devices.at(scale), day(scale, 10_000, 2000));
  }

  String target() {
    return switch (name) {
      case "wide" -> "8x the hand-written job";
      case "narrow", "filtered", "many-keys" -> "3x the hand-written job";
      case "few-keys" -> "2.5x the hand-written job";
      case "dense" -> "2x the hand-written full scan";
      case "enrich-java", "enrich-python" -> "no slower than the hand-written job";
      case "wide-iceberg" -> "5x the hand-written job";
      case "add-column" -> "8x the faster of MERGE INTO and INSERT OVERWRITE";
      case "wide-x4" -> "2.6x DuckDB";
      case "wide-parquet" -> "6x Spark's broadcast join";
      case "wide-parquet-x4" -> "3x DuckDB";
      case "wide-as-of" -> "within 1.5 times the job without as-of";
      case "narrow-x4" -> "1.4x DuckDB";
      case "java" -> "2x the HashMap under Kryo, in half its memory";
      case "large-rows", "hot-key" -> "1.5x dimjoin 0.1.0 (--against)";
      case "scale-found-rows" -> "the driver's CPU time and peak heap within 1.5 times";
      default -> "no slower than dimjoin 0.1.0 (--against), and no more memory";
    };
  }

  /** With the first contender once more, on another dimjoin.jar. */
  Workload against(String jarName) {
    List<Contender> all = new ArrayList<>(contenders);
    all.add(1, contenders.get(0).withOtherJar(jarName));
    return new Workload(name, all, judge);
  }

  private static Workload fourApps(String name, Task oneApp) {
    Task task = new Task(new FourApps(oneApp.facts()), oneApp.lookups());
    return of(name, dimjoin(task), DuckDb.contender(Role.BASELINE, task));
  }

  /** The outputs differ, so the same files have another name for the job with as-of. */
  private static Workload asOf(Task plain) {
    Facts facts = new LinkedFacts("wide-as-of", plain.facts(), 1);
    return new Workload(
        facts.name(),
        List.of(
            dimjoin(task(facts, Lookup.device(DimensionTable.DEVICE_VERSIONS, "left"))),
            dimjoin(plain).variant("dimjoin, without as-of", null)),
        (table, task, folders) -> table.checksumOf(DuckDb.query(task, folders)));
  }

  /** Even the smaller task finds several times the rows that may be broadcast. */
  private static Workload foundRows(Scale scale, Task small, Task large) {
    long limit = scale.of(8 << 20);
    return new Workload(
        "scale-found-rows",
        List.of(
            Contender.onCluster("dimjoin", Role.DIMJOIN, small, limit),
            Contender.onCluster("dimjoin, 10x the found rows", Role.VARIANT, large, limit)),
        (facts, task, folders) -> facts.checksumOf(DuckDb.query(task, folders)));
  }

  static Workload of(String name, Contender... contenders) {
    return new Workload(name, List.of(contenders), null);
  }

  private static Workload pair(String name, Task task) {
    return of(name, dimjoin(task), handWritten("hand-written", Way.GETS, task));
  }

  private static Workload overDays(String name, Task task) {
    return of(
        name,
        dimjoin(task),
        handWritten("hand-written single pass", Way.GETS, task),
        handWritten("hand-written loop over days", Way.DAY_LOOP, task));
  }

  private static Task task(String name, int columns, Devices devices, List<AppDay> appDays) {
    return task(new GeneratedFacts(name, columns, devices, 1, UNKNOWN_EVERY, appDays), DEVICE);
  }

  private static Task task(Facts facts, Lookup lookup) {
    return new Task(facts, List.of(lookup));
  }

  private static List<AppDay> day(Scale scale, int rows, int keys) {
    return List.of(new AppDay(APP, 0, scale.of(rows), 0, scale.of(keys)));
  }

  /** Days of a fifth of the size; each has four fifths of the keys of the day before. */
  private static List<AppDay> tenDays(Scale scale) {
    int keys = scale.of(KEYS / 5);
    return IntStream.range(0, 10)
        .mapToObj(day -> new AppDay(APP, day, scale.of(600_000), day * keys / 5, keys))
        .toList();
  }

  /** Three days of 50 apps, of which three hold four fifths of the rows and of the keys. */
  private static List<AppDay> manyApps(Scale scale) {
    int smallApps = scale.of(47);
    List<AppDay> appDays = new ArrayList<>();
    int firstKey = 0;
    for (int app = 0; app < 3 + smallApps; app++) {
      double share = app < 3 ? 0.8 / 3 : 0.2 / smallApps;
      int rows = scale.of(Math.round(1_000_000 * share));
      int keys = scale.of(Math.round(KEYS * share));
      for (int day = 0; day < 3; day++) {
        appDays.add(new AppDay(APP + app, day, rows, firstKey, keys));
      }
      firstKey += keys;
    }
    return appDays;
  }
}
