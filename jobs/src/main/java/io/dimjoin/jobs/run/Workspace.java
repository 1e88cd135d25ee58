package io.dimjoin.jobs.run;

import io.dimjoin.Dimension;
import io.dimjoin.hive.HiveDimensions;
import io.dimjoin.jobs.bind.Binder;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.config.Location;
import io.dimjoin.jobs.config.ShippedFiles;
import io.dimjoin.jobs.enrich.FactReader;
import io.dimjoin.jobs.enrich.Loads;
import io.dimjoin.jobs.enrich.TypedJob;
import io.dimjoin.jobs.parquet.Footers;
import io.dimjoin.jobs.report.Steps;
import io.dimjoin.jobs.source.FactSource;
import io.dimjoin.jobs.source.PartitionFilter;
import io.dimjoin.key.KeyFunctions;
import io.dimjoin.load.BroadcastLimit;
import io.dimjoin.load.LookupLoader;
import io.dimjoin.spark.Settings;
import io.dimjoin.spark.SparkInternals;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/** A job set up on Spark: what every command that touches real tables starts from. */
public final class Workspace implements AutoCloseable {
  /** Where the job file's and the cluster's settings are silent. */
  private static final Map<String, String> DEFAULTS =
      Map.of(
          // Our plans leave it nothing to adapt, and it plans each query more than once.
          "spark.sql.adaptive.enabled", "false",
          // The files have just been listed, so a few more calls beat a Spark job.
          "spark.sql.sources.parallelPartitionDiscovery.threshold", "500");

  /** What results depend on, whatever anyone else has set. */
  private static final Map<String, String> REQUIRED =
      Map.of(
          "spark.sql.caseSensitive", "false",
          "spark.sql.parser.quotedRegexColumnNames", "false",
          "spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED",
          "spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED",
          // The rows are in hand by then, so the clock would only count time in a busy queue.
          "spark.sql.broadcastTimeout", "-1");

  private final Job job;
  private final SparkSession spark;
  private final Configuration hadoop;
  private final ZoneId zone;
  private final LookupLoader loader;
  private final Map<Location.Table, Dimension> hiveTables = new HashMap<>();

  /** Works in a copy of the session, which leaves the caller's as it is. */
  public Workspace(Job job, SparkSession session) {
    this.job = job;
    this.spark = SparkInternals.copy(session);
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    configure(context);
    ShippedFiles.addHBaseSite(context.hadoopConfiguration());
    this.hadoop = spark.sessionState().newHadoopConf();
    this.zone = Settings.zone(spark);
    // All joins' rows are held at once.
    long share = BroadcastLimit.safe(context) / Math.max(1, job.joins().size());
    long limit = Math.min(share, Objects.requireNonNullElse(job.broadcastMaxBytes(), share));
    this.loader = new LookupLoader(spark, job.hbase(), limit);
    KeyFunctions.register(spark);
  }

  private void configure(JavaSparkContext context) {
    Map<String, String> settings = new HashMap<>(DEFAULTS);
    settings.put(
        "spark.sql.sources.parallelPartitionDiscovery.parallelism",
        String.valueOf(context.defaultParallelism()));
    job.spark()
        .forEach(
            (name, value) -> {
              if (spark.conf().isModifiable(name) || name.startsWith("spark.dimjoin.")) {
                settings.put(name, value);
              }
            });
    settings.keySet().removeIf(context.getConf()::contains);
    settings.putAll(REQUIRED);
    if (job.timeZone() != null) {
      settings.put(Settings.TIME_ZONE, job.timeZone().getId());
    }
    settings.forEach(spark.conf()::set);
  }

  public Job job() {
    return job;
  }

  public SparkSession spark() {
    return spark;
  }

  public Configuration hadoop() {
    return hadoop;
  }

  public ZoneId zone() {
    return zone;
  }

  public LookupLoader loader() {
    return loader;
  }

  public FactSource source(PartitionFilter partitions) {
    return FactSource.open(job.fact(), partitions, hadoop, () -> spark);
  }

  public Footers footers(FactSource source) {
    return new Footers(spark, hadoop, List.of(source.partitionSchema().fieldNames()));
  }

  /** For a command that only looks, and whose steps nobody times. */
  public Loads loads(TypedJob typed, Map<String, Dimension> dimensions) {
    return new Loads(typed, dimensions, loader, new Steps());
  }

  /** One of the job's dimensions as a day's facts see it. */
  public Dimension dimension(String name, LocalDate day) {
    return Objects.requireNonNull(job.dimensions().get(name)).on(day, zone, this::hiveTable);
  }

  private Dimension hiveTable(Location.Table table) {
    return hiveTables.computeIfAbsent(
        table, t -> HiveDimensions.read(spark, t.database(), t.name()));
  }

  /** Those that are joined: a shared file may define many more. */
  public Map<String, Dimension> dimensions(LocalDate day) {
    Map<String, Dimension> joined = new LinkedHashMap<>();
    for (JoinSpec join : job.joins()) {
      joined.put(join.dimension(), dimension(join.dimension(), day));
    }
    return joined;
  }

  /** Fails unless every joined table can be reached. */
  public void reach(LocalDate day) {
    dimensions(day).values().forEach(loader::table);
  }

  /** Resolves the job's expressions against the facts' columns. */
  public TypedJob type(FactReader facts, LocalDate day) {
    Map<String, Dimension> dimensions = dimensions(day);
    List<String> data = List.of(facts.data().fieldNames());
    List<String> partitions = List.of(facts.partitions().fieldNames());
    return TypedJob.of(Binder.bind(job, data, partitions, dimensions), facts, dimensions);
  }

  @Override
  public void close() {
    loader.close();
  }
}
