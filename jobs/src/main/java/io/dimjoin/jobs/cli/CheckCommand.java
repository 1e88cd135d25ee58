package io.dimjoin.jobs.cli;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.enrich.JobInspector;
import io.dimjoin.jobs.enrich.RunRequest.DayArgument;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "check",
    description = "Finds the mistakes in a job file, without Spark or HBase.",
    footer = {
      "  dimjoin check conf/app_hour.conf",
      "  dimjoin check conf/app_hour.conf --day 20180303 --set hbase.quorum=zk1:2181"
    })
final class CheckCommand extends JobCommand {
  @Mixin PartitionOption partitions = new PartitionOption();

  @Option(
      names = "--day",
      paramLabel = "DAY",
      description = "Also checks against that day's facts, and tries a sample of keys in HBase.")
  @Nullable String day;

  @Override
  public void run() {
    Job job = readJob();
    if (day == null) {
      if (!partitions.values.isEmpty()) {
        throw DimjoinException.invalid("--partition is checked against real facts. Add --day.");
      }
      print(job.file() + " is in order. Add --day to check it against the real tables.");
      return;
    }
    new JobInspector(job, this::print).check(DayArgument.parse("--day", day), partitions.filter());
    print(job.file() + " is in order.");
  }
}
