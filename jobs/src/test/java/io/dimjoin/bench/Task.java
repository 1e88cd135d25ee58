package io.dimjoin.bench;

import static java.util.stream.Collectors.joining;

import com.typesafe.config.ConfigUtil;
import java.nio.file.Path;
import java.util.List;

/** What a contender has to do: enrich all days of a fact table. */
record Task(Facts facts, List<Lookup> lookups) {
  /** The task as a job file with no tuning in it. */
  String jobFile(String quorum, Path factFolder, Path output, Folders folders) {
    return """
        hbase.quorum = "%s"
        fact.path = %s
        %s
        joins = [
        %s]
        output.path = %s
        """
            .formatted(
                quorum,
                ConfigUtil.quoteString(factFolder.toString()),
                lookups.stream().map(lookup -> dimension(lookup, folders)).collect(joining()),
                lookups.stream().map(Task::join).collect(joining()),
                ConfigUtil.quoteString(output.toString()))
        + (facts instanceof InIceberg ? InIceberg.jobLines(factFolder, output) : "");
  }

  private static String dimension(Lookup lookup, Folders folders) {
    if (lookup.isFile()) {
      return "dimensions.%s { path = %s, key = row_key }\n"
          .formatted(lookup.table(), ConfigUtil.quoteString(folders.dimension(lookup).toString()));
    }
    return """
        dimensions.%s {
          table = "%s"
          columns {
        %s  }
        }
        """
        .formatted(
            lookup.table(),
            lookup.table(),
            lookup.cells().stream().map(Task::column).collect(joining()));
  }

  private static String column(String cell) {
    return "    %s { cell = \"%s:%s\", type = %s }\n"
        .formatted(cell, Lookup.FAMILY, cell, Lookup.sqlType(cell));
  }

  private static String join(Lookup lookup) {
    return "  { dimension = %s, key = %s, select = %s, type = %s%s }\n"
        .formatted(
            lookup.table(),
            ConfigUtil.quoteString(lookup.key()),
            lookup.cells(),
            lookup.type(),
            lookup.isAsOf() ? ", as-of = \"timestamp_millis(event_time)\"" : "");
  }
}
