package io.dimjoin.jobs.run;

import io.dimjoin.jobs.config.KebabCase;
import io.dimjoin.jobs.enrich.Enricher.Enriched;
import io.dimjoin.jobs.enrich.Piece;
import io.dimjoin.jobs.source.Unit;
import java.util.List;
import java.util.stream.Stream;

/** A unit whose files are in the scratch directory, waiting for their checks. */
record WrittenUnit(Unit unit, List<Enriched> files) {

  Stream<Piece> pieces() {
    return files.stream().flatMap(file -> file.pieces().stream());
  }

  long rowsRead() {
    return pieces().mapToLong(Piece::rowsRead).sum();
  }

  long rowsWritten() {
    return pieces().mapToLong(Piece::rowsWritten).sum();
  }

  List<String> writers() {
    return files.stream().map(file -> KebabCase.of(file.writer())).distinct().toList();
  }

  /** The directories of the partitions that got rows. */
  List<String> filledPartitions() {
    return files.stream()
        .filter(file -> file.pieces().stream().anyMatch(piece -> piece.rowsWritten() > 0))
        .map(file -> file.source().partition().directory())
        .distinct()
        .toList();
  }
}
