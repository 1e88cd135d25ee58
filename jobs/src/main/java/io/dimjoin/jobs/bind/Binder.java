package io.dimjoin.jobs.bind;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.config.Resolution;
import io.dimjoin.jobs.expression.Mistakes;
import io.dimjoin.jobs.expression.Source;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Ties a job's names to the real tables' columns, and rewrites its SQL for one flat row. */
public final class Binder {
  private final List<JoinSpec> joins;
  private final Set<Source> read = new LinkedHashSet<>();

  private Binder(List<JoinSpec> joins) {
    this.joins = joins;
  }

  /**
   * Throws one exception that lists every wrong name. Types are left to Spark's analyser.
   *
   * @param dimensions by their name in the job; each one that a join uses must be there
   */
  public static BoundJob bind(
      Job job,
      List<String> dataColumns,
      List<String> partitionColumns,
      Map<String, Dimension> dimensions) {
    Mistakes mistakes = new Mistakes();
    Resolution names =
        new Resolution(
            job.fact(), job.joins(), dataColumns, partitionColumns, dimensions, mistakes);
    Optional<Resolution.Sql> where = names.where();
    List<Resolution.Sql> keys = new ArrayList<>();
    for (int i = 0; i < job.joins().size(); i++) {
      JoinSpec join = job.joins().get(i);
      if (!dimensions.containsKey(join.dimension())) {
        throw new IllegalArgumentException("No definition of dimension " + join.dimension());
      }
      names.key(i, join.key()).ifPresent(keys::add);
    }
    List<Resolution.Result> results = names.results();
    List<String> kept = dataColumns.stream().filter(column -> !names.isLeftOut(column)).toList();
    if (kept.isEmpty() && results.isEmpty() && mistakes.count() == 0) {
      mistakes.add(
          job.file(),
          "the job leaves only the partition columns, and a Parquet file needs one of its own. Keep"
              + " a fact column, or give a join a select.");
    }
    mistakes.throwIfAny();

    Binder binder = new Binder(job.joins());
    return new BoundJob(
        kept, where.map(binder::flatten).orElse(null), binder.bindJoins(keys, results));
  }

  private List<BoundJoin> bindJoins(List<Resolution.Sql> keys, List<Resolution.Result> results) {
    // Later joins read earlier ones' cells, so all the reads come first.
    results.forEach(result -> read.addAll(result.value().resolved().sources()));
    keys.forEach(key -> read.addAll(key.resolved().sources()));
    List<BoundJoin> bound = new ArrayList<>();
    for (int i = 0; i < joins.size(); i++) {
      int join = i;
      bound.add(
          new BoundJoin(
              joins.get(join),
              cells(join),
              read.contains(new Source.RawRowKey(join)),
              flatten(keys.get(join)),
              results.stream()
                  .filter(result -> result.join() == join)
                  .map(result -> new BoundJoin.Result(result.name(), flatten(result.value())))
                  .toList()));
    }
    return List.copyOf(bound);
  }

  private List<DimensionColumn> cells(int join) {
    List<DimensionColumn> cells = new ArrayList<>();
    for (Source source : read) {
      if (source instanceof Source.Cell cell && cell.join() == join) {
        cells.add(cell.column());
      }
    }
    return List.copyOf(cells);
  }

  private BoundSql flatten(Resolution.Sql sql) {
    Set<String> factColumns = new LinkedHashSet<>();
    Set<Integer> joinsRead = new TreeSet<>();
    for (Source source : sql.resolved().sources()) {
      if (source instanceof Source.Fact column) {
        factColumns.add(column.name());
      } else if (source instanceof Source.OfJoin column) {
        joinsRead.add(column.join());
      }
    }
    return new BoundSql(
        sql.resolved().rewrite(this::flatName),
        sql.source(),
        Collections.unmodifiableSet(factColumns),
        Collections.unmodifiableSet(joinsRead));
  }

  private String flatName(Source source) {
    if (source instanceof Source.Cell cell) {
      return BoundJoin.cellColumn(joins.get(cell.join()).name(), cell.name());
    }
    if (source instanceof Source.RawRowKey key) {
      return BoundJoin.cellColumn(joins.get(key.join()).name(), key.name());
    }
    return source instanceof Source.Result ? BoundJoin.resultColumn(source.name()) : source.name();
  }
}
