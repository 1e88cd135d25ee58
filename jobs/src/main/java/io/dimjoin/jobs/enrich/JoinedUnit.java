package io.dimjoin.jobs.enrich;

import io.dimjoin.jobs.config.ValueParsers;
import io.dimjoin.jobs.enrich.JoinWriter.EnrichedFile;
import io.dimjoin.jobs.facts.FactUnit;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;

/**
 * A unit whose rows have been joined and counted, and that waits for its checks.
 *
 * @param files what was written to the staging directory; nothing for a sample
 */
record JoinedUnit(
    PlannedUnit planned, TypedJob job, UnitCounters counters, List<EnrichedFile> files) {

  /** Pairs each unit with the output that was written for its files. */
  static List<JoinedUnit> written(
      List<PlannedUnit> units, TypedJob job, Map<Path, EnrichedFile> bySource) {
    return units.stream()
        .map(
            unit ->
                written(
                    unit,
                    job,
                    PlannedUnit.filesOf(List.of(unit)).stream()
                        .map(FactFile::path)
                        .map(bySource::get)
                        .toList()))
        .toList();
  }

  private static JoinedUnit written(PlannedUnit planned, TypedJob job, List<EnrichedFile> files) {
    UnitCounters counters = new UnitCounters(job.bound().joins());
    for (EnrichedFile file : files) {
      file.parts()
          .forEach(part -> counters.add(file.source().partition().directory(), part.joins()));
    }
    return new JoinedUnit(planned, job, counters, files);
  }

  FactUnit unit() {
    return planned.unit();
  }

  /** A sample as if it were the whole unit. Keys repeat, so it has more of them than the unit. */
  JoinedUnit scaledUp() {
    return new JoinedUnit(planned, job, counters.scaledTo(planned.rows()), files);
  }

  /** The added columns that have a value in some written row. */
  Set<String> filledColumns() {
    Set<String> filled = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    files.forEach(file -> file.parts().forEach(part -> filled.addAll(part.filledColumns())));
    return filled;
  }

  /** The output's columns that get their values from this unit's files or from a join. */
  Set<String> writtenColumns() {
    Set<String> kept = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    kept.addAll(job.bound().keptColumns());
    Set<String> written = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    written.addAll(List.of(job.results().fieldNames()));
    planned.files().stream()
        .map(file -> file.footer().traits().schema())
        .distinct()
        .flatMap(schema -> Stream.of(schema.fieldNames()))
        .filter(kept::contains)
        .forEach(written::add);
    return written;
  }

  List<String> writers() {
    return files.stream()
        .flatMap(file -> file.parts().stream())
        .map(part -> ValueParsers.word(part.writer()))
        .distinct()
        .toList();
  }
}
