package io.dimjoin.jobs.cli;

import io.dimjoin.ByteString;
import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.MistakeList;
import io.dimjoin.jobs.enrich.JobInspector;
import io.dimjoin.jobs.enrich.RunRequest.DayArgument;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "lookup",
    description = "Shows a dimension's rows, raw and decoded.",
    footer = {
      "  dimjoin lookup conf/app_hour.conf device 01 02",
      "  dimjoin lookup conf/app_hour.conf device --fact tmp_id=01 --day 20180303"
    })
final class LookupCommand extends JobCommand {
  @Parameters(index = "1", paramLabel = "DIMENSION", description = "Its name in the job file.")
  String dimension = "";

  @Parameters(
      index = "2..*",
      paramLabel = "ROWKEY",
      description = "Text, in which \\xNN is one byte. Put -- before keys that start with a dash.")
  List<String> rowKeys = new ArrayList<>();

  @Option(
      names = "--fact",
      paramLabel = "COLUMN=VALUE",
      description = "Works the key out from a fact row's values, as the join would.")
  Map<String, String> fact = new LinkedHashMap<>();

  @Option(
      names = "--day",
      paramLabel = "DAY",
      description = "For dated tables, as-of and the day column. Default: yesterday.")
  String day = "yesterday";

  @Override
  public void run() {
    Job job = readJob();
    String name = dimensionName(job);
    List<ByteString> keys = rowKeys.stream().map(ByteString::parse).toList();
    if (keys.isEmpty() && fact.isEmpty()) {
      throw DimjoinException.invalid("Give a row key, or --fact COLUMN=VALUE.");
    }
    if (!keys.stream().map(ByteString::toBytes).allMatch(ByteString::isRowKey)) {
      throw DimjoinException.invalid("A row key has 1 to 32,767 bytes.");
    }
    new JobInspector(job, this::print).lookup(name, DayArgument.parse("--day", day), keys, fact);
  }

  private String dimensionName(Job job) {
    List<String> names = List.copyOf(job.dimensions().keySet());
    return names.stream()
        .filter(dimension::equalsIgnoreCase)
        .findFirst()
        .orElseThrow(
            () ->
                DimjoinException.invalid(
                    "%s has no dimension '%s'.%s"
                        .formatted(
                            job.file(),
                            dimension,
                            MistakeList.choices(dimension, "Its dimensions", names))));
  }
}
