package io.dimjoin.jobs.enrich;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.hive.HiveDimensions;
import io.dimjoin.internal.SparkInternals;
import io.dimjoin.internal.SparkSettings;
import io.dimjoin.internal.hbase.HBaseSource;
import io.dimjoin.internal.source.DimensionSource;
import io.dimjoin.internal.table.SparkTable;
import io.dimjoin.internal.table.TableSource;
import io.dimjoin.jobs.analysis.Analyzer;
import io.dimjoin.jobs.analysis.BoundJob.BoundJoin;
import io.dimjoin.jobs.analysis.JobExpression;
import io.dimjoin.jobs.analysis.PublishedResults;
import io.dimjoin.jobs.analysis.ResultSplit;
import io.dimjoin.jobs.config.DimensionSpec;
import io.dimjoin.jobs.config.HBaseDimensionSpec;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.config.ShippedFiles;
import io.dimjoin.jobs.config.TableDimensionSpec;
import io.dimjoin.jobs.config.TableLocation;
import io.dimjoin.jobs.enrich.RunRequest.DayArgument;
import io.dimjoin.jobs.facts.FactSource;
import io.dimjoin.jobs.facts.PartitionFilter;
import io.dimjoin.jobs.output.OutputTable;
import io.dimjoin.jobs.output.SparkAccess;
import io.dimjoin.jobs.parquet.FactFooterReader;
import io.dimjoin.jobs.parquet.WritePlan;
import io.dimjoin.jobs.schema.TableSchema;
import io.dimjoin.key.KeyFunctions;
import io.dimjoin.load.DimensionLoader;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * A job with its own copy of a Spark session. Every command that reads real tables starts here.
 * Directories, footers and HBase can be read without Spark, so the copy is made when it is first
 * needed. It is then the active session of the calling thread, until that thread closes this
 * object.
 */
public final class JobSession implements AutoCloseable {
  private static final String ANSI = "spark.sql.ansi.enabled";

  private static final String LISTING_TASKS =
      "spark.sql.sources.parallelPartitionDiscovery.parallelism";

  /** When a scheduler made the call, with the offset of its time zone. */
  private static final String CALLED_AT = "spark.dimjoin.called-at";

  /** Used unless the job file or the cluster sets them. */
  private static final Map<String, String> DEFAULTS =
      Map.of(
          // It cannot improve these plans, and it plans each query more than once.
          "spark.sql.adaptive.enabled", "false",
          // The files have just been listed, so a few more calls are faster than a Spark job.
          "spark.sql.sources.parallelPartitionDiscovery.threshold", "500");

  /** Results depend on these, so nobody can change them. */
  private static final Map<String, String> REQUIRED =
      Map.of(
          "spark.sql.caseSensitive", "false",
          "spark.sql.parser.quotedRegexColumnNames", "false",
          "spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED",
          "spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED",
          // The rows are loaded before the broadcast, so this would only limit the wait for
          // executors.
          "spark.sql.broadcastTimeout", "-1");

  /**
   * Settings that change the value of an expression, which only the job file may set. Those about
   * file formats and the time zone describe the site, and may come from outside.
   */
  private static final Predicate<String> SQL_DIALECT =
      Pattern.compile(
              "spark\\.sql\\.(timestampType|mapKeyDedupPolicy|variable\\.substitute|binaryOutputStyle"
                  + "|(ansi|legacy(?!\\.parquet)|parser|function|decimalOperations|json|jsonGenerator|icu)\\..*)")
          .asMatchPredicate();

  private final Job job;
  private final PublishedResults published;
  private final SparkApplication application;
  private final boolean runsJobSql;
  private final SQLConf settings;
  private final Configuration hadoop;
  private final ZoneId zone;
  private final Instant started = Instant.now();
  private @Nullable Started running;
  private BiConsumer<SparkSession, Duration> onStart = (spark, waited) -> {};

  /** The sources that are being opened before the loader asks for them. */
  private final Map<Dimension, CompletableFuture<DimensionSource>> opening = new HashMap<>();

  private final Map<TableLocation.Table, Dimension> hiveTables = new HashMap<>();

  private final Map<SparkTable, Dataset<Row>> sparkTables = new HashMap<>();

  /** The columns of each table dimension, as they are on the first day that was asked for. */
  private final Map<String, StructType> tableSchemas = new HashMap<>();

  /** Those whose files have been read, and so may have temporary copies. */
  private final Set<FactSource> sources;

  private final Option<SparkSession> activeBefore = SparkSession.getActiveSession();

  private record Started(SparkSession spark, DimensionLoader loader) {}

  /** Works in a copy of the session, which leaves the caller's as it is. */
  public JobSession(Job job, SparkSession session) {
    this(job, SparkApplication.of(session));
  }

  JobSession(Job job, SparkApplication application) {
    this(job, application, true);
  }

  /** For a user's own query, which keeps the session's SQL dialect unless the job file sets one. */
  static JobSession forQuery(Job job, SparkApplication application) {
    return new JobSession(job, application, false);
  }

  /** For the job that adds results. It shares the other's session and loader: close only that. */
  JobSession(JobSession whole, ResultSplit.Addition addition) {
    this.job = addition.job();
    this.published = addition.published();
    this.application = whole.application;
    this.runsJobSql = whole.runsJobSql;
    this.settings = whole.settings;
    this.hadoop = whole.hadoop;
    this.zone = whole.zone;
    this.running = whole.running();
    this.sources = whole.sources;
  }

  private JobSession(Job job, SparkApplication application, boolean runsJobSql) {
    this.job = job;
    this.published = PublishedResults.NONE;
    this.sources = new HashSet<>();

    this.application = application;
    this.runsJobSql = runsJobSql;
    this.settings = application.settings();
    configure(settings);
    ShippedFiles.addHBaseSite(application.hadoop());
    this.hadoop = new Configuration(application.hadoop());
    SparkInternals.toJava(settings.getAllConfs()).forEach(hadoop::set);
    this.zone = DateTimeUtils.getZoneId(settings.sessionLocalTimeZone());
    if (application.wasRunning()) {
      // Otherwise the caller's session would be the active one, and its settings would count.
      this.running = start();
    }
  }

  private synchronized Started running() {
    if (running == null) {
      running = start();
    }
    return running;
  }

  private Started start() {
    long before = System.nanoTime();
    SparkSession spark = SparkInternals.copy(application.session());
    SparkContext context = spark.sparkContext();
    if (!application.submitted().contains(LISTING_TASKS)) {
      spark.conf().set(LISTING_TASKS, context.defaultParallelism());
    }
    configure(spark.sessionState().conf());
    if (!application.wasRunning()) {
      ShippedFiles.addHBaseSite(context.hadoopConfiguration());
    }
    // All joins' rows are held at once.
    long limit = Objects.requireNonNullElse(job.broadcastMaxBytes(), Long.MAX_VALUE);
    DimensionLoader loader = new DimensionLoader(spark, this::open, limit, job.joins().size());
    KeyFunctions.register(spark);
    JobExpression.register(spark, job.secrets(), started.atZone(zone));
    // Spark parses expressions, and chooses each cast's ANSI mode, by the active session.
    SparkSession.setActiveSession(spark);
    onStart.accept(spark, Duration.ofNanos(System.nanoTime() - before));
    return new Started(spark, loader);
  }

  /** Gives the listener the session once there is one, and the time that was spent waiting. */
  void whenStarted(BiConsumer<SparkSession, Duration> listener) {
    onStart = listener;
    if (running != null) {
      listener.accept(running.spark(), Duration.ZERO);
    }
  }

  /**
   * Opens the day's live HBase tables in other threads. A failure is thrown only to a caller that
   * asks for the table, so a run that ends before that does not depend on HBase.
   */
  void connectInBackground(LocalDate day) {
    for (JoinSpec join : job.joins()) {
      // A Hive mapping needs Spark, and opening a snapshot writes files.
      if (job.dimensions().get(join.dimension()) instanceof HBaseDimensionSpec spec
          && spec.declared() != null
          && spec.snapshot() == null) {
        opening.computeIfAbsent(dimension(join.dimension(), day), this::openInBackground);
      }
    }
  }

  private CompletableFuture<DimensionSource> openInBackground(Dimension dimension) {
    return CompletableFuture.supplyAsync(
        () -> HBaseSource.open(application.hadoop(), job.hbase(), dimension),
        work -> {
          // A new thread acts as the caller's Hadoop user.
          Thread thread = new Thread(work, "dimjoin-connect");
          thread.setDaemon(true);
          thread.start();
        });
  }

  /** The caller closes it. Only a table that Spark reads starts Spark. */
  DimensionSource open(Dimension dimension) {
    if (dimension.store() instanceof SparkTable table) {
      TableSource source = new TableSource(dimension, rowsOf(table, dimension.table()));
      // The source holds it from here on, so a backfill over dated tables keeps few.
      sparkTables.remove(table);
      return source;
    }
    CompletableFuture<DimensionSource> early = opening.remove(dimension);
    try {
      return early == null
          ? HBaseSource.open(application.hadoop(), job.hbase(), dimension)
          : early.join();
    } catch (CompletionException e) {
      return ExceptionUtils.rethrow(e.getCause());
    }
  }

  /** The files of a table are listed once, so all of a run's reads see the same ones. */
  Dataset<Row> rowsOf(SparkTable table, String name) {
    return sparkTables.computeIfAbsent(table, unused -> table.open(spark(), name));
  }

  private static void resetDialect(SQLConf conf) {
    SparkInternals.toJava(conf.getAllConfs()).keySet().stream()
        .filter(SQL_DIALECT.and(conf::isModifiable))
        .forEach(conf::unsetConf);
    conf.setConfString(ANSI, "true");
    // It finds no filter in a job's plans, and takes quadratic time in the number of results.
    conf.setConfString("spark.sql.constraintPropagation.enabled", "false");
  }

  private void configure(SQLConf conf) {
    if (runsJobSql) {
      resetDialect(conf);
    }
    Map<String, String> settings = new HashMap<>(DEFAULTS);
    job.spark()
        .forEach(
            (name, value) -> {
              if (conf.isModifiable(name) || name.matches("spark\\.(dimjoin|sql\\.catalog)\\..*")) {
                settings.put(name, value);
              }
            });
    // What is passed to spark-submit wins, except over what the job's SQL means.
    Predicate<String> fromJobFileOnly = SQL_DIALECT.or(SparkSettings.TIME_ZONE::equals);
    SparkConf submitted = application.submitted();
    settings
        .keySet()
        .removeIf(name -> submitted.contains(name) && !(runsJobSql && fromJobFileOnly.test(name)));
    settings.putAll(REQUIRED);
    if (job.timeZone() != null) {
      settings.put(SparkSettings.TIME_ZONE, job.timeZone().getId());
    }
    try {
      settings.forEach(conf::setConfString);
    } catch (IllegalArgumentException e) {
      throw SparkApplication.refused(e);
    }
  }

  public Job job() {
    return job;
  }

  SparkSession spark() {
    return running().spark();
  }

  SQLConf settings() {
    return settings;
  }

  Configuration hadoop() {
    return hadoop;
  }

  ZoneId zone() {
    return zone;
  }

  /** All relative days of a command count back from the same day. */
  public LocalDate day(DayArgument day) {
    return day.resolve(this::today);
  }

  private LocalDate today() {
    boolean jobHasZone = job.timeZone() != null || job.spark().containsKey(SparkSettings.TIME_ZONE);
    if (settings.contains(CALLED_AT)) {
      String text = settings.getConfString(CALLED_AT);
      try {
        ZonedDateTime call = ZonedDateTime.parse(text);
        return (jobHasZone ? call.withZoneSameInstant(zone) : call).toLocalDate();
      } catch (DateTimeParseException e) {
        throw DimjoinException.invalid(
            "%s is '%s'. Write a time such as 2018-03-04T02:00:00+08:00."
                .formatted(CALLED_AT, text));
      }
    }
    if (application.isInClusterMode() && !settings.contains(SparkSettings.TIME_ZONE)) {
      throw DimjoinException.invalid(
          "In cluster mode the driver's time zone may not be yours, so 'yesterday' and 'today' could be the wrong day. Set time-zone in the job file, or give a date.");
    }
    return LocalDate.ofInstant(started, zone);
  }

  DimensionLoader loader() {
    return running().loader();
  }

  public FactSource source(PartitionFilter partitions) {
    return FactSource.open(job.fact(), partitions, hadoop, this::spark);
  }

  public OutputTable output(FactSource source, boolean takeOver) {
    // The identity is normalized, so a secret in it may no longer be recognized.
    String written =
        job.fact().location() instanceof TableLocation.Directory directory
            ? directory.path()
            : job.fact().location().toString();
    String masked = job.secrets().mask(written);
    String factName = masked.equals(written) ? source.identity() : masked;
    return OutputTable.open(
        job.output(), source, factName, new SparkAccess(settings, hadoop, this::spark), takeOver);
  }

  FactFooterReader footers(FactSource source) {
    sources.add(source);
    return new FactFooterReader(settings, hadoop, source);
  }

  /**
   * The facts' schema before any file's schema is merged in. Files may disagree on columns that are
   * left out.
   */
  TableSchema declaredSchema(FactSource source) {
    return source
        .declaredSchema()
        .map(columns -> TableSchema.declared(columns, source.identity()))
        .orElseGet(TableSchema::empty)
        .tolerating(job.fact()::leavesOut);
  }

  /** Refuses settings of the cluster or the job file that the writers cannot follow. */
  void checkWriteSettings() {
    WritePlan.refuseEncryption(hadoop);
    WritePlan.refuseEncryption(job.spark().entrySet());
  }

  /** For a command that writes nothing, and does not report the times of its steps. */
  DimensionLoads loads(TypedJob typed, Map<String, Dimension> dimensions) {
    return new DimensionLoads(typed, dimensions, loader(), new StepTimer());
  }

  /** One of the job's dimensions, with the table, snapshot and time that apply on this day. */
  Dimension dimension(String name, LocalDate day) {
    DimensionSpec spec = Objects.requireNonNull(job.dimensions().get(name));
    if (spec instanceof TableDimensionSpec table) {
      StructType schema =
          tableSchemas.computeIfAbsent(
              name, unused -> rowsOf(table.tableOn(day), table.tableNameOn(day)).schema());
      return table.on(day, zone, schema);
    }
    return ((HBaseDimensionSpec) spec).on(day, zone, this::hiveTable);
  }

  /**
   * Tells each source that will be read more than once which columns the job uses.
   *
   * @param later the dimensions of the run's next batch, if it has one
   */
  void announceReads(TypedJob typed, Map<String, Dimension> now, Map<String, Dimension> later) {
    now.forEach(
        (name, dimension) -> {
          List<BoundJoin> joins =
              typed.bound().joins().stream()
                  .filter(join -> dimension.equals(now.get(join.spec().dimension())))
                  .toList();
          if (joins.size() > 1 || dimension.equals(later.get(name))) {
            loader()
                .source(dimension)
                .expectSeveralReads(
                    joins.stream().flatMap(join -> join.cells().stream()).distinct().toList());
          }
        });
  }

  private Dimension hiveTable(TableLocation.Table table) {
    return hiveTables.computeIfAbsent(
        table, t -> HiveDimensions.read(spark(), t.database(), t.name()));
  }

  /** Only the dimensions that are joined, since a shared file may define many more. */
  public Map<String, Dimension> dimensions(LocalDate day) {
    Map<String, Dimension> joined = new LinkedHashMap<>();
    for (JoinSpec join : job.joins()) {
      joined.put(join.dimension(), dimension(join.dimension(), day));
    }
    return joined;
  }

  /** Fails unless every joined table can be reached. */
  void connectToDimensions(LocalDate day, StepTimer steps) {
    for (Dimension dimension : dimensions(day).values()) {
      steps.run(DimensionLoads.readStep(dimension), () -> loader().source(dimension));
    }
  }

  /** Resolves the job's expressions against the facts' columns. */
  TypedJob type(FactReader facts, LocalDate day) {
    return new TypedJob(
        Analyzer.analyze(
            job,
            facts.dataForExpressions(),
            facts.partitions(),
            dimensions(day),
            published,
            spark()),
        facts);
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Nothing has to wait for an unused connection.
  public void close() {
    if (activeBefore.isDefined()) {
      SparkSession.setActiveSession(activeBefore.get());
    } else {
      SparkSession.clearActiveSession();
    }
    sources.forEach(FactSource::deleteCopies);
    opening.values().forEach(unused -> unused.thenAccept(DimensionSource::close));
    if (running != null) {
      running.loader().close();
    }
  }
}
