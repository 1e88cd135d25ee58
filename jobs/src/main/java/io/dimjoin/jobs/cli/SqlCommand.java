package io.dimjoin.jobs.cli;

import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.enrich.JobInspector;
import io.dimjoin.jobs.enrich.RunRequest.DayArgument;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "sql",
    description = "Runs Spark SQL, with fact and each dimension as views.",
    footer = {
      "  dimjoin sql conf/app_hour.conf \"select * from device where row_key in ('01', '02')\"",
      "  dimjoin sql conf/app_hour.conf --day 20180303 --format json \"select count(*) from fact\""
    })
final class SqlCommand extends JobCommand {
  @Parameters(index = "1", paramLabel = "QUERY", description = "One statement.")
  String query = "";

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "table (the default), or json for one object a line.")
  QueryOutput format = QueryOutput.TABLE;

  @Option(
      names = "--day",
      paramLabel = "DAY",
      description = "Limits fact to this day, and picks the day of dated dimensions.")
  @Nullable String day;

  @Override
  public void run() {
    Job job = readJob();
    DayArgument wanted = day == null ? null : DayArgument.parse("--day", day);
    new JobInspector(job, this::print).sql(query, wanted, result -> format.print(result, out()));
  }
}
