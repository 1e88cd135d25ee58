package io.dimjoin.jobs;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.analysis.Analyzer;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.enrich.DatasetEnricher;
import io.dimjoin.jobs.enrich.JobRunner;
import io.dimjoin.jobs.enrich.JobSession;
import io.dimjoin.jobs.enrich.RunRequest;
import io.dimjoin.jobs.enrich.RunRequest.DayArgument;
import io.dimjoin.jobs.enrich.RunRequest.Option;
import io.dimjoin.jobs.enrich.SparkApplication;
import io.dimjoin.jobs.facts.PartitionFilter;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A job file with the options of {@code dimjoin run} and {@code backfill}. It is immutable: each
 * method returns a copy. Mistakes in the options are reported when it is run. Several actions may
 * run in one session at the same time, each on its own thread.
 */
public final class JobAction {
  private final Function<Job, SparkApplication> spark;
  private final String file;

  // Set only on a new copy, before that is returned.
  private List<String> sets = List.of();
  private List<String> partitions = List.of();
  private Set<Option> options = Set.of();
  private @Nullable String from;
  private @Nullable String to;
  private @Nullable String reportFile;
  private Consumer<String> progress = LoggerFactory.getLogger(JobAction.class)::info;

  JobAction(Function<Job, SparkApplication> spark, String file) {
    this.spark = spark;
    this.file = file;
  }

  /**
   * @param day such as {@code 20180303}, {@code 2018-03-03}, {@code yesterday} or {@code
   *     yesterday-3}
   */
  public JobAction day(String day) {
    return from(day).to(day);
  }

  /** The first day of a backfill. */
  public JobAction from(String day) {
    return with(copy -> copy.from = day);
  }

  /** The last day of a backfill, which is included. */
  public JobAction to(String day) {
    return with(copy -> copy.to = day);
  }

  /**
   * Overrides a setting of the job file, as {@code --set} does.
   *
   * @param setting such as {@code hbase.quorum=zk1:2181}
   */
  public JobAction set(String setting) {
    return with(copy -> copy.sets = Stream.concat(sets.stream(), Stream.of(setting)).toList());
  }

  public JobAction set(String path, String value) {
    return set(path + "=" + value);
  }

  /**
   * Limits the run to some partitions, as {@code --partition} does.
   *
   * @param filter such as {@code app_id=6069,7001}
   */
  public JobAction partition(String filter) {
    return with(
        copy -> copy.partitions = Stream.concat(partitions.stream(), Stream.of(filter)).toList());
  }

  /** The same for one value, which is taken as it is. Call it again to add values. */
  public JobAction partition(String column, String value) {
    return partition(column + "=" + PartitionFilter.escape(value));
  }

  /** Writes nothing, and reports estimates. */
  public JobAction dryRun() {
    return with(Option.DRY_RUN);
  }

  /** Skips units whose source files and job definition are as they were. */
  public JobAction onlyChanged() {
    return with(Option.ONLY_CHANGED);
  }

  /** Skips what the last unfinished run of the same job, days and partitions published. */
  public JobAction resume() {
    return with(Option.RESUME);
  }

  /** Leaves out days and named partitions whose source is missing or incomplete. */
  public JobAction skipMissing() {
    return with(Option.SKIP_MISSING);
  }

  /** Publishes the other units if one is refused. The run still fails. */
  public JobAction keepGoing() {
    return with(Option.KEEP_GOING);
  }

  /** Publishes units that are worse than the published ones. The report says what was lost. */
  public JobAction acceptLoss() {
    return with(Option.ACCEPT_LOSS);
  }

  /** Replaces files that dimjoin did not publish from this fact table. */
  public JobAction takeOver() {
    return with(Option.TAKE_OVER);
  }

  /**
   * Gives published units the job's results that they lack, and changes no other value. It reads
   * the published files, not the facts.
   */
  public JobAction addColumns() {
    return with(Option.ADD_COLUMNS);
  }

  /** Also writes the JSON report to this file, however the run ends. */
  public JobAction report(String path) {
    return with(copy -> copy.reportFile = path);
  }

  /**
   * Receives warnings, and a line of progress every few seconds from another thread. By default
   * they are logged.
   */
  public JobAction onProgress(Consumer<String> lines) {
    return with(copy -> copy.progress = lines);
  }

  /**
   * Enriches the days and publishes them.
   *
   * @throws JobFailedException with the report, which says what was published before the failure
   */
  public Report run() {
    return new JobRunner(file, options, reportFile, progress)
        .run(this::readJob, spark, this::request);
  }

  /**
   * Gives the rows that {@link #run} would write if these were the facts, and publishes nothing. It
   * reads the dimensions before it returns. It first checkpoints a Dataset that may give other rows
   * when it is read again, such as a random one. A dimension that differs from day to day needs
   * {@link #day}.
   *
   * @return a Dataset of the same session. An action on it fails if a row uses a bad cell, or if
   *     its files have changed and a row has a new key.
   */
  public Dataset<Row> enrich(Dataset<Row> facts) {
    if (!Objects.equals(from, to)) {
      throw DimjoinException.invalid(
          "enrich reads the dimensions of one day. Call day(), not from() and to().");
    }
    return DatasetEnricher.enrich(
        readJob(), facts, from == null ? null : DayArgument.parse("day", from));
  }

  private Job readJob() {
    return Analyzer.read(file, sets);
  }

  /** Checks the options before Spark starts. Only the time zone has to wait for that. */
  private Function<JobSession, RunRequest> request() {
    if (from == null || to == null) {
      throw DimjoinException.invalid("The run has no days. Call day(), or from() and to().");
    }
    boolean isOneDay = from.equals(to);
    DayArgument first = DayArgument.parse(isOneDay ? "--day" : "--from", from);
    DayArgument last = isOneDay ? first : DayArgument.parse("--to", to);
    PartitionFilter filter = PartitionFilter.parse(partitions);
    return session -> new RunRequest(session.day(first), session.day(last), filter, options);
  }

  private JobAction with(Option option) {
    return with(
        copy ->
            copy.options =
                Stream.concat(options.stream(), Stream.of(option))
                    .collect(Collectors.toUnmodifiableSet()));
  }

  private JobAction with(Consumer<JobAction> change) {
    JobAction copy = new JobAction(spark, file);
    copy.sets = sets;
    copy.partitions = partitions;
    copy.options = options;
    copy.from = from;
    copy.to = to;
    copy.reportFile = reportFile;
    copy.progress = progress;
    change.accept(copy);
    return copy;
  }
}
