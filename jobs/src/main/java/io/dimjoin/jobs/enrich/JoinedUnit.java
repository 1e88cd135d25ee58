package io.dimjoin.jobs.enrich;

import io.dimjoin.jobs.config.ValueParsers;
import io.dimjoin.jobs.enrich.JoinWriter.Enriched;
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
 * @param files what was written to the scratch directory; nothing for a sample
 */
record JoinedUnit(PlannedUnit planned, TypedJob job, UnitTallies tallies, List<Enriched> files) {

  /** Gives each unit what was made of its files. */
  static List<JoinedUnit> written(
      List<PlannedUnit> units, TypedJob job, Map<Path, Enriched> bySource) {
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

  private static JoinedUnit written(PlannedUnit planned, TypedJob job, List<Enriched> files) {
    UnitTallies tallies = new UnitTallies(job.bound().joins());
    for (Enriched file : files) {
      file.pieces()
          .forEach(piece -> tallies.add(file.source().partition().directory(), piece.joins()));
    }
    return new JoinedUnit(planned, job, tallies, files);
  }

  FactUnit unit() {
    return planned.unit();
  }

  /** A sample as if it were the whole unit. Keys repeat, so it has more of them than the unit. */
  JoinedUnit scaledUp() {
    return new JoinedUnit(planned, job, tallies.scaledTo(planned.rows()), files);
  }

  /** The added columns that have a value in some written row. */
  Set<String> filledColumns() {
    Set<String> filled = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    files.forEach(file -> file.pieces().forEach(piece -> filled.addAll(piece.filledColumns())));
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
        .flatMap(file -> file.pieces().stream())
        .map(piece -> ValueParsers.word(piece.writer()))
        .distinct()
        .toList();
  }
}
