package io.dimjoin.jobs.run;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.JobFailedException;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.Secrets;
import io.dimjoin.jobs.report.Ledger;
import io.dimjoin.jobs.report.Report;
import io.dimjoin.jobs.run.Request.Option;
import java.io.IOException;
import java.time.ZoneId;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One run of a job, from its job file to its report: open the facts and the output, plan the days,
 * hand each batch of days to a {@link BatchRunner}, and store the report. Use it once.
 */
public final class JobRunner {
  private final String file;
  private final Set<Option> options;
  private final @Nullable String reportName;
  private final Consumer<String> lines;
  private final Ledger report;
  private Secrets secrets = Secrets.NONE;

  // The places for the report. Each is set once it is known to be safe to write there.
  private @Nullable ReportFile reportFile;
  private @Nullable Runner runner;

  /**
   * @param lines receives progress and warnings
   */
  public JobRunner(
      String file, Set<Option> options, @Nullable String reportName, Consumer<String> lines) {
    this.file = file;
    this.options = options;
    this.reportName = reportName;
    this.lines = lines;
    this.report = new Ledger(file, options.contains(Option.DRY_RUN));
  }

  /**
   * The arguments are suppliers so that their mistakes, too, end in a report.
   *
   * @param requests checks the days and partitions, and gives the request for the job's time zone
   * @throws JobFailedException for any failure
   */
  public Report run(
      Supplier<Job> jobs,
      Function<Job, SparkApplication> sparks,
      Supplier<Function<ZoneId, Request>> requests) {
    DimjoinException failure = null;
    try {
      ReportFile target = reportName == null ? null : new ReportFile(reportName);
      if (target != null) {
        target.clearIfLocal();
        reportFile = target;
      }
      Function<ZoneId, Request> request = requests.get();
      Job job = read(jobs);
      try (SparkApplication spark = sparks.apply(job);
          Workspace workspace = new Workspace(job, spark.session())) {
        prepareReportFile(workspace);
        report.steps().endStart(workspace.spark(), job.file());
        runner = new Runner(workspace, request.apply(workspace.zone()), report);
        runner.run(this::warn);
      }
    } catch (Exception | VirtualMachineError | LinkageError e) {
      failure = secrets.mask(Failures.explain(e));
    }
    Report result = report.close(failure);
    store(result);
    if (failure != null) {
      throw new JobFailedException(failure, result);
    }
    return result;
  }

  private Job read(Supplier<Job> jobs) {
    Job job = jobs.get();
    secrets = job.secrets();
    report.mask(secrets);
    if (!job.file().equals(file)) {
      warn("Using the job file " + job.file());
    }
    return job;
  }

  private void prepareReportFile(Workspace workspace) {
    ReportFile target = reportFile;
    if (target != null) {
      reportFile = null;
      target.checkApartFrom(workspace.job(), workspace.hadoop());
      reportFile = target;
      target.clearIfRemote(workspace.hadoop());
    }
  }

  /** The run is over, so a failure to store the report does not change its outcome. */
  private void store(Report result) {
    try {
      if (runner != null) {
        runner.save(result);
      }
    } catch (DimjoinException e) {
      warn("The report could not be left with the output. " + e.getMessage());
    }
    try {
      if (reportFile != null) {
        reportFile.write(result);
      }
    } catch (IOException | IllegalArgumentException | DimjoinException e) {
      warn("The report could not be written to " + reportName + ": " + e.getMessage());
    }
  }

  private void warn(String line) {
    lines.accept(secrets.mask(line));
  }
}
