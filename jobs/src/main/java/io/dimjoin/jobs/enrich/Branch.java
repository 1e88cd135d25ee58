package io.dimjoin.jobs.enrich;

import static java.util.Objects.requireNonNull;

import io.dimjoin.jobs.analysis.BoundJob;
import io.dimjoin.jobs.analysis.BoundJob.BoundJoin;
import io.dimjoin.jobs.analysis.BoundJob.BoundSql;
import io.dimjoin.jobs.config.JoinSpec;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * The part of a job that depends on one set of fact columns. Its input is a row's values in those
 * columns, and it is worked out once for each distinct input. Joins on different columns are
 * different branches, since their combinations would hardly repeat. The results that read further
 * columns are together one last branch.
 *
 * @param columns of the facts
 * @param perRow whether no two rows may share an answer, because a result is not deterministic
 * @param joins all that it needs, by position
 * @param ownJoins those whose keys it collects and whose rows it counts
 * @param results the names of those that it gives
 */
record Branch(
    List<String> columns,
    boolean perRow,
    Set<Integer> joins,
    List<Integer> ownJoins,
    List<String> results) {

  /**
   * Whether a bigint follows the columns: it tells rows apart, or keeps an input from being empty.
   */
  boolean hasRowId() {
    return perRow || columns.isEmpty();
  }

  /** What an expression reads, itself or through others. */
  private record Reads(Set<String> columns, Set<Integer> joins) {
    static final Reads NOTHING = new Reads(Set.of(), Set.of());

    Reads and(Reads other) {
      return new Reads(union(columns, other.columns), union(joins, other.joins));
    }

    private static <T> Set<T> union(Set<T> one, Set<T> other) {
      Set<T> both = new TreeSet<>(one);
      both.addAll(other);
      return both;
    }
  }

  /**
   * At least one. The first says whether a row is kept: if a join drops rows, it has all the joins,
   * because a key may fail on a row that is dropped, and must not be counted there.
   */
  static List<Branch> of(BoundJob job) {
    List<Reads> ofJoins = new ArrayList<>();
    Map<String, Reads> ofResults = new HashMap<>();
    Reads dropping = Reads.NOTHING;
    for (BoundJoin join : job.joins()) {
      Reads own = new Reads(Set.of(), Set.of(ofJoins.size()));
      for (BoundSql sql : join.reads()) {
        own = own.and(reads(sql, ofJoins, ofResults));
      }
      ofJoins.add(own);
      dropping = join.spec().type() == JoinSpec.Type.LEFT ? dropping : dropping.and(own);
      for (BoundJoin.Result result : join.results()) {
        ofResults.put(
            BoundJoin.resultColumn(result.name()),
            own.and(reads(result.value(), ofJoins, ofResults)));
      }
    }

    Reads all = ofJoins.stream().reduce(Reads.NOTHING, Reads::and);
    boolean isOne = !dropping.joins().isEmpty();
    Map<Set<String>, Builder> branches = new LinkedHashMap<>();
    for (int join = 0; join < ofJoins.size(); join++) {
      Reads reads = isOne ? all : ofJoins.get(join);
      branches.computeIfAbsent(reads.columns(), any -> new Builder()).add(reads).ownJoins.add(join);
    }
    Builder rest = new Builder().add(dropping);
    for (BoundJoin join : job.joins()) {
      for (BoundJoin.Result result : join.results()) {
        Reads reads = requireNonNull(ofResults.get(BoundJoin.resultColumn(result.name())));
        boolean random = job.randomResults().contains(result.name());
        Builder to =
            random ? rest : branches.getOrDefault((isOne ? all.and(reads) : reads).columns(), rest);
        to.add(reads).results.add(result.name());
        to.perRow |= random;
      }
    }
    List<Builder> builders = new ArrayList<>(branches.values());
    if (builders.isEmpty() || !rest.results.isEmpty()) {
      builders.add(rest);
    }
    return builders.stream().map(Builder::build).toList();
  }

  private static Reads reads(BoundSql sql, List<Reads> ofJoins, Map<String, Reads> ofResults) {
    Reads reads = new Reads(sql.factColumns(), Set.of());
    for (int join : sql.joins()) {
      reads = reads.and(ofJoins.get(join));
    }
    for (String column : sql.joinColumns()) {
      reads = reads.and(ofResults.getOrDefault(column, Reads.NOTHING));
    }
    return reads;
  }

  private static final class Builder {
    private final List<Integer> ownJoins = new ArrayList<>();
    private final List<String> results = new ArrayList<>();
    private Reads reads = Reads.NOTHING;
    private boolean perRow;

    Builder add(Reads more) {
      reads = reads.and(more);
      return this;
    }

    Branch build() {
      return new Branch(
          List.copyOf(reads.columns()),
          perRow,
          reads.joins(),
          List.copyOf(ownJoins),
          List.copyOf(results));
    }
  }
}
