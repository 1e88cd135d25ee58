package io.dimjoin.jobs.analysis;

import io.dimjoin.jobs.analysis.BoundJob.BoundJoin;
import io.dimjoin.jobs.analysis.ParsedSql.Reference;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The columns of the facts that are really a job's results, because the facts are its output.
 *
 * @param kept the results that keep their values, and that expressions read from the files
 * @param missing the results that are computed. Files may have such a column with only nulls.
 * @param copies for each cell that a kept result holds unchanged, that result. A cell is named by
 *     {@link BoundJoin#cellColumn}.
 */
public record PublishedResults(Set<String> kept, Set<String> missing, Map<String, String> copies) {
  public static final PublishedResults NONE = new PublishedResults(Set.of(), Set.of(), Map.of());

  /** The result that holds the cell which a reference names in its first steps. */
  Optional<String> copyOf(Reference reference, int steps) {
    if (!reference.isDotted() || reference.steps().size() < steps) {
      return Optional.empty();
    }
    String column = BoundJoin.cellColumn(reference.name(0), reference.name(1)).strip();
    // The letter case of a map entry's name counts, because that is an HBase qualifier.
    String entry = (steps == 2 ? "" : "." + reference.name(2)) + " ";
    return copies.keySet().stream()
        .filter(cell -> cell.equalsIgnoreCase(column + entry) && cell.endsWith(entry))
        .findFirst()
        .map(copies::get);
  }
}
