package io.dimjoin.jobs.analysis;

import static java.util.Objects.requireNonNull;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.internal.SqlNames;
import io.dimjoin.jobs.analysis.BoundJob.BoundJoin;
import io.dimjoin.jobs.analysis.BoundJob.BoundJoin.Result;
import io.dimjoin.jobs.analysis.BoundJob.BoundSql;
import io.dimjoin.jobs.analysis.ParsedSql.Use;
import io.dimjoin.jobs.config.DimensionSpec;
import io.dimjoin.jobs.config.FactSpec;
import io.dimjoin.jobs.config.HBaseDimensionSpec;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.Job.LocatedText;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.config.MistakeList;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A job's results, split into those that a published unit has and those that it lacks. It gives the
 * job that adds the missing ones, and the jobs that may have published the others.
 */
public final class ResultSplit {
  /** Each subset of up to this many columns is tried as the ones that a dimension has gained. */
  private static final int MOST_COLUMNS_TRIED = 10;

  private final Job job;
  private final Map<String, Dimension> dimensions;
  private final List<String> partitionColumns;
  private final List<BoundJoin> joins;
  private final Set<String> missing = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
  private final Set<String> kept = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
  private final Map<String, String> copies = new HashMap<>();

  /** A job as it was before it gained results, and its dimensions at that time. */
  public record EarlierJob(Job job, Map<String, Dimension> dimensions) {}

  /**
   * The job that adds the missing results to published rows.
   *
   * @param columnsRead the published data columns that it reads, each with an expression that does
   */
  public record Addition(
      Job job, PublishedResults published, Map<String, LocatedText> columnsRead) {}

  public ResultSplit(
      Job job,
      Map<String, Dimension> dimensions,
      List<String> partitionColumns,
      Predicate<String> isMissing) {
    this.job = job;
    this.dimensions = dimensions;
    this.partitionColumns = partitionColumns;
    MistakeList mistakes = mistakes();
    this.joins =
        new NameResolver(job, null, partitionColumns, dimensions, PublishedResults.NONE, mistakes)
            .resolve()
            .joins();
    mistakes.throwIfAny();
    for (BoundJoin join : joins) {
      for (Result result : join.results()) {
        (isMissing.test(result.name()) ? missing : kept).add(result.name());
        result.value().joinColumns().stream()
            .filter(cell -> !isMissing.test(result.name()))
            .filter(cell -> result.value().sql().equals(SqlNames.quote(cell)))
            .forEach(cell -> copies.putIfAbsent(cell, result.name()));
      }
    }
  }

  private MistakeList mistakes() {
    MistakeList mistakes = new MistakeList();
    mistakes.mask(job.secrets());
    return mistakes;
  }

  public List<String> missing() {
    return List.copyOf(missing);
  }

  /**
   * It keeps every row, so it has no filter and only left joins. It has just the joins that a
   * missing result needs.
   *
   * @throws DimjoinException if it would read a column that the job leaves out of the output
   */
  public Addition addition() {
    MistakeList mistakes = mistakes();
    Map<String, LocatedText> columnsRead = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    Set<String> cellsRead = new HashSet<>();
    List<JoinSpec> needed = new ArrayList<>();
    for (int position = joins.size() - 1; position >= 0; position--) {
      BoundJoin join = joins.get(position);
      List<BoundSql> added = valuesOf(join, missing);
      if (added.isEmpty() && cellsOf(join).noneMatch(cellsRead::contains)) {
        continue;
      }
      needed.add(
          0, join.spec().with(JoinSpec.Type.LEFT, added.stream().map(BoundSql::source).toList()));
      for (BoundSql sql : Stream.concat(join.reads().stream(), added.stream()).toList()) {
        sql.joinColumns().stream()
            .filter(cell -> !copies.containsKey(cell))
            .forEach(cellsRead::add);
        dataColumnsOf(sql).forEach(column -> columnsRead.putIfAbsent(column, sql.source()));
      }
    }
    columnsRead.forEach(
        (column, sql) -> {
          if (job.fact().leavesOut(column)) {
            mistakes.add(
                sql.origin(), notPublished(sql, column, "the job leaves out of the output"));
          }
        });
    mistakes.throwIfAny();
    return new Addition(
        job.with(job.fact().ofAllRowsAt(job.output()), job.dimensions(), needed),
        new PublishedResults(kept, missing, copies),
        columnsRead);
  }

  /** The message for an expression that reads a column which the published files do not have. */
  public static String notPublished(LocatedText sql, String column, String reason) {
    return "%s needs the column '%s', which %s. --add-columns reads only published files. Backfill these days from the facts instead."
        .formatted(MistakeList.quote(sql.text()), column, reason);
  }

  /** Without the facts, the resolver takes {@code fact.city} for an earlier result of that name. */
  private Stream<String> dataColumnsOf(BoundSql sql) {
    Stream<String> qualified =
        ParsedSql.parse(sql.source(), Use.SELECT, new MistakeList()).stream()
            .flatMap(parsed -> parsed.references.stream())
            .filter(name -> name.isDotted() && name.name(0).equalsIgnoreCase(FactSpec.NAME))
            .map(name -> name.name(1))
            .filter(job.fact()::leavesOut);
    return Stream.concat(sql.factColumns().stream(), qualified)
        .filter(column -> partitionColumns.stream().noneMatch(column::equalsIgnoreCase));
  }

  private static List<BoundSql> valuesOf(BoundJoin join, Set<String> results) {
    return join.results().stream()
        .filter(result -> results.contains(result.name()))
        .map(Result::value)
        .toList();
  }

  private static Stream<String> cellsOf(BoundJoin join) {
    return Stream.concat(
            join.cells().stream().map(DimensionColumn::name), Stream.of(Dimension.ROW_KEY))
        .map(cell -> BoundJoin.cellColumn(join.spec().name(), cell));
  }

  /**
   * The jobs from which this one differs only by the missing results: by their items in {@code
   * select}, by left joins that serve only them, and by dimension columns that nothing else reads.
   */
  public List<EarlierJob> earlierJobs() {
    Set<String> cellsRead = new HashSet<>();
    List<JoinSpec> earlier = new ArrayList<>();
    Map<String, Set<DimensionColumn>> unread = new HashMap<>();
    for (int position = joins.size() - 1; position >= 0; position--) {
      BoundJoin join = joins.get(position);
      JoinSpec spec = join.spec();
      List<BoundSql> published = valuesOf(join, kept);
      if (published.isEmpty()
          && spec.type() == JoinSpec.Type.LEFT
          && cellsOf(join).noneMatch(cellsRead::contains)) {
        continue;
      }
      List<LocatedText> select = new ArrayList<>(spec.select());
      valuesOf(join, missing).forEach(value -> select.remove(value.source()));
      earlier.add(0, spec.with(spec.type(), select));
      Stream.concat(join.reads().stream(), published.stream())
          .forEach(sql -> cellsRead.addAll(sql.joinColumns()));
      unread
          .computeIfAbsent(spec.dimension(), name -> new LinkedHashSet<>(declaredColumns(name)))
          .removeIf(column -> cellsRead.contains(BoundJoin.cellColumn(spec.name(), column.name())));
    }
    return subsets(unread.values().stream().flatMap(Set::stream).distinct().toList()).stream()
        .map(gained -> withoutColumns(earlier, unread, gained))
        .toList();
  }

  /** Those of a table dimension are not part of the job's definition. */
  private List<DimensionColumn> declaredColumns(String name) {
    return dimension(name).store() instanceof Dimension.HBase
        ? dimension(name).columns()
        : List.of();
  }

  private Dimension dimension(String name) {
    return requireNonNull(dimensions.get(name));
  }

  /** Of many columns, only none, all, and those that the job reads now. */
  private List<List<DimensionColumn>> subsets(List<DimensionColumn> columns) {
    if (columns.size() > MOST_COLUMNS_TRIED) {
      List<DimensionColumn> read =
          joins.stream().flatMap(join -> join.cells().stream()).filter(columns::contains).toList();
      return List.of(List.of(), read, columns);
    }
    return IntStream.range(0, 1 << columns.size())
        .mapToObj(
            bits -> BitSet.valueOf(new long[] {bits}).stream().mapToObj(columns::get).toList())
        .toList();
  }

  private EarlierJob withoutColumns(
      List<JoinSpec> earlier,
      Map<String, Set<DimensionColumn>> unread,
      List<DimensionColumn> gained) {
    Map<String, DimensionSpec> specs = new HashMap<>(job.dimensions());
    Map<String, Dimension> definitions = new HashMap<>();
    unread.forEach(
        (name, own) -> {
          Set<String> gone =
              gained.stream()
                  .filter(own::contains)
                  .map(DimensionColumn::name)
                  .collect(Collectors.toSet());
          definitions.put(name, without(dimension(name), gone));
          specs.computeIfPresent(
              name,
              (unused, spec) ->
                  spec instanceof HBaseDimensionSpec hbase && hbase.declared() != null
                      ? hbase.declaredAs(without(hbase.declared(), gone))
                      : spec);
        });
    return new EarlierJob(job.with(job.fact(), specs, earlier), definitions);
  }

  private static Dimension without(Dimension dimension, Set<String> columns) {
    return dimension.withColumns(
        dimension.columns().stream().filter(column -> !columns.contains(column.name())).toList());
  }
}
