package io.dimjoin.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.HBaseSettings;
import io.dimjoin.bench.Contender.Role;
import io.dimjoin.load.DimensionLoader;
import io.dimjoin.load.DimensionMap;
import io.dimjoin.load.DimensionRow;
import io.dimjoin.load.LoadedDimension;
import java.io.IOException;
import java.io.Serializable;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.storage.BroadcastBlockId;

/**
 * Broadcasts loaded rows and looks up the facts' keys in them, ten times over. The clock runs from
 * the broadcast to the last lookup: reading HBase and the facts comes before it.
 */
public final class MapLookups {
  private static final int PASSES = 10;
  private static final int KEYS_IN_A_LIST = 256;
  private static final Lookup DEVICE = Lookup.device(DimensionTable.DEVICE, "left");

  /** The facts' keys end to end, so that each lookup makes a new string, as reading a row does. */
  private static byte[] keys;

  private static int keyBytes;

  private enum Way {
    GET_ALL,
    GET,
    HASH_MAP,
    HASH_MAP_KRYO
  }

  /** The leanest value that a hash map could hold. Kryo cannot serialize a record. */
  private static final class Device implements Serializable {
    private static final long serialVersionUID = 1L;

    String int20;
    String city;
    long score;
  }

  private interface Use<T> extends Serializable {
    /** A number made from each key and all three cells of its row. */
    long of(T map, List<String> keys);
  }

  private MapLookups() {}

  static Workload workload(Facts facts) {
    Task task = new Task(facts, List.of(DEVICE));
    return new Workload(
        "java",
        List.of(
            contender("dimjoin", Role.DIMJOIN, Way.GET_ALL, task),
            contender("dimjoin, a key at a time", Role.VARIANT, Way.GET, task),
            contender("HashMap", Role.BASELINE, Way.HASH_MAP, task),
            contender("HashMap, Kryo", Role.BASELINE, Way.HASH_MAP_KRYO, task)),
        null);
  }

  private static Contender contender(String name, Role role, Way way, Task task) {
    return new Contender(
        name,
        role,
        task,
        null,
        Contender.Platform.SELF_TIMED,
        MapLookups.class.getName(),
        at -> List.of(way.name(), at.quorum(), at.facts().toString(), at.output().toString()));
  }

  /** Takes the way, the quorum, the facts and the output. */
  public static void main(String[] args) throws IOException {
    Way way = Way.valueOf(args[0]);
    SparkSession.Builder builder = SparkSession.builder();
    builder.config("spark.sql.shuffle.partitions", 2L * Launcher.CORES);
    if (way == Way.HASH_MAP_KRYO) {
      builder.config("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
      builder.config("spark.kryo.referenceTracking", false);
    }
    try (SparkSession spark = builder.getOrCreate()) {
      Dataset<Row> facts = spark.read().parquet(args[2]).select(DEVICE.key());
      pack(facts.as(Encoders.STRING()).collectAsList());
      JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
      List<Long> sums =
          switch (way) {
            case GET_ALL -> time(context, dimensionMap(facts, args[1]), MapLookups::together);
            case GET -> time(context, dimensionMap(facts, args[1]), MapLookups::oneByOne);
            case HASH_MAP, HASH_MAP_KRYO -> time(context, hashMap(facts), MapLookups::inHashMap);
          };
      spark.createDataset(sums, Encoders.LONG()).write().parquet(args[3]);
    }
  }

  private static void pack(List<String> all) {
    keys = String.join("", all).getBytes(UTF_8);
    keyBytes = keys.length / all.size();
  }

  private static DimensionMap dimensionMap(Dataset<Row> facts, String quorum) {
    Dimension device =
        Dimension.of(
            DEVICE.table(),
            DimensionColumn.of("int_20", "v:int_20"),
            DimensionColumn.of("city", "v:city"),
            DimensionColumn.of("score", "v:score").withType(DataTypes.LongType));
    try (var loader = new DimensionLoader(facts.sparkSession(), HBaseSettings.of(quorum));
        LoadedDimension loaded = loader.load(device, facts)) {
      return loaded.broadcast().value();
    }
  }

  private static Map<String, Device> hashMap(Dataset<Row> facts) {
    Map<String, Device> map = new HashMap<>();
    for (Row row : HandWrittenReads.get(facts, DEVICE).collectAsList()) {
      Device device = new Device();
      device.int20 = row.getString(1);
      device.city = row.getString(2);
      device.score = Long.parseLong(row.getString(3));
      map.put(row.getString(0), device);
    }
    return map;
  }

  private static long together(DimensionMap map, List<String> keys) {
    List<DimensionRow> rows = map.getAll(keys);
    long sum = 0;
    for (int i = 0; i < keys.size(); i++) {
      sum += mix(keys.get(i), rows.get(i));
    }
    return sum;
  }

  private static long oneByOne(DimensionMap map, List<String> keys) {
    long sum = 0;
    for (String key : keys) {
      sum += mix(key, map.get(key));
    }
    return sum;
  }

  private static long inHashMap(Map<String, Device> map, List<String> keys) {
    long sum = 0;
    for (String key : keys) {
      Device device = map.get(key);
      sum += device == null ? 0 : mix(key, device.int20, device.city, device.score);
    }
    return sum;
  }

  private static long mix(String key, DimensionRow row) {
    return row == null
        ? 0
        : mix(key, row.getString("int_20"), row.getString("city"), row.getLong("score"));
  }

  /** The key's own part makes a row that is given to the wrong key change the sum. */
  private static long mix(String key, String int20, String city, long score) {
    return ((long) int20.charAt(0) * city.charAt(city.length() - 1) + score)
        * key.charAt(key.length() - 1);
  }

  /** Leaves the time, and the heap that the tasks' copy of the map takes, for the launcher. */
  private static <T> List<Long> time(JavaSparkContext context, T map, Use<T> use)
      throws IOException {
    collectGarbage();
    long start = System.nanoTime();
    Broadcast<T> broadcast = context.broadcast(map);
    double sending = secondsSince(start);

    // Local tasks would share the driver's object. Without it they fetch one as an executor does.
    SparkEnv.get().blockManager().removeBlock(new BroadcastBlockId(broadcast.id(), ""), false);
    long before = collectGarbage();
    start = System.nanoTime();
    context.parallelize(List.of(0), 1).foreach(unused -> use.of(broadcast.value(), List.of("-")));
    double fetching = secondsSince(start);

    start = System.nanoTime();
    List<Long> sums =
        context
            .parallelize(IntStream.range(0, PASSES).boxed().toList(), PASSES)
            .map(pass -> sum(broadcast.value(), use))
            .collect();
    double lookingUp = secondsSince(start);
    long megabytes;
    try {
      megabytes = Math.round((collectGarbage() - before) / 1048576.0);
    } finally {
      Reference.reachabilityFence(map);
      Reference.reachabilityFence(broadcast);
    }

    System.out.printf(
        Locale.ROOT,
        "broadcast %.2f s, fetch %.2f s, %,d lookups %.2f s, %d MB%n",
        sending,
        fetching,
        PASSES * (keys.length / keyBytes),
        lookingUp,
        megabytes);
    Files.writeString(Path.of("seconds"), Double.toString(sending + fetching + lookingUp));
    Files.writeString(Path.of("megabytes"), Long.toString(megabytes));
    return sums;
  }

  private static <T> long sum(T map, Use<T> use) {
    long sum = 0;
    for (int at = 0; at < keys.length; ) {
      List<String> some = new ArrayList<>(KEYS_IN_A_LIST);
      for (; at < keys.length && some.size() < KEYS_IN_A_LIST; at += keyBytes) {
        some.add(new String(keys, at, keyBytes, UTF_8));
      }
      sum += use.of(map, some);
    }
    return sum;
  }

  private static double secondsSince(long start) {
    return (System.nanoTime() - start) / 1e9;
  }

  /** Returns the bytes still in use. Twice, since Spark's cleaner frees more after the first. */
  private static long collectGarbage() {
    System.gc();
    LockSupport.parkNanos(500_000_000);
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
