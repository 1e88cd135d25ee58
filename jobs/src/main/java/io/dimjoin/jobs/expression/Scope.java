package io.dimjoin.jobs.expression;

import static io.dimjoin.jobs.expression.Mistakes.choices;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.expression.Expression.Use;
import io.dimjoin.jobs.expression.Resolved.Link;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The names that a job's expressions can see. Before any table is opened, the fact's columns and a
 * Hive table's are unknown; a name is then refused only if it is wrong whatever they turn out to
 * be.
 */
public final class Scope {
  /** The qualifier of the fact's columns. */
  public static final String FACT = "fact";

  /**
   * What expressions can see of a join.
   *
   * @param dimension null while it is unknown
   */
  public record Join(String name, boolean showsColumns, @Nullable Dimension dimension) {}

  private final @Nullable List<String> factColumns;
  private final Predicate<String> isLeftOut;
  private final List<Join> joins;
  private final Map<String, Source.Result> results = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private final Map<String, String> entrySpellings = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private final Mistakes mistakes;

  /**
   * @param factColumns data and partition columns; null while they are unknown
   * @param isLeftOut whether a fact column of some name would be missing from the output
   * @param results those of all the joins
   */
  public Scope(
      @Nullable List<String> factColumns,
      Predicate<String> isLeftOut,
      List<Join> joins,
      List<Source.Result> results,
      Mistakes mistakes) {
    this.factColumns = factColumns;
    this.isLeftOut = isLeftOut;
    this.joins = joins;
    results.forEach(result -> this.results.putIfAbsent(result.name(), result));
    this.mistakes = mistakes;
  }

  /**
   * Ties each name to a column, or adds a mistake.
   *
   * @param join the position of the join that the expression belongs to; 0 for {@code fact.where}
   */
  public Resolved resolve(Expression expression, int join) {
    List<Link> links = new ArrayList<>();
    for (Reference reference : expression.references) {
      try {
        link(reference, expression, join).ifPresent(links::add);
      } catch (DimjoinException e) {
        mistakes.add(expression.origin, e.getMessage());
      }
    }
    return new Resolved(expression, links);
  }

  /** The position of the join with this name. */
  public static Optional<Integer> find(List<Join> joins, String name) {
    return IntStream.range(0, joins.size())
        .filter(i -> joins.get(i).name().equalsIgnoreCase(name))
        .boxed()
        .findFirst();
  }

  private Optional<Link> link(Reference reference, Expression expression, int join) {
    if (reference.isDotted()) {
      if (reference.name(0).equalsIgnoreCase(FACT)) {
        return Optional.of(ofFact(reference, expression, join));
      }
      Optional<Integer> named = find(joins, reference.name(0));
      if (named.isPresent()) {
        checkVisible(named.get(), reference, expression.use, join);
        return Optional.of(ofDimension(named.get(), reference, 1));
      }
    }
    return bare(reference, expression, join);
  }

  private Link ofFact(Reference reference, Expression expression, int join) {
    String name = reference.name(1);
    if (reference.variables().contains(name.toLowerCase(Locale.ROOT))) {
      throw invalid("a lambda's variable hides the column fact.%s. Rename the variable.", name);
    }
    Source source =
        factColumn(name)
            .or(() -> earlierResult(name, join))
            .orElseGet(() -> assumeFactColumn(name, expression, join));
    return new Link(reference, 2, source);
  }

  private Optional<Link> bare(Reference reference, Expression expression, int join) {
    String name = reference.name(0);
    Optional<Source> outer = earlierResult(name, join).or(() -> factColumn(name));
    Use use = expression.use;
    Join own = use == Use.SELECT ? joins.get(join) : null;
    if (own != null && has(own, name)) {
      if (outer.isPresent()) {
        throw invalid(
            "'%1$s' is a column of both %2$s and the dimension. Write fact.%1$s or %3$s.%1$s.",
            name,
            outer.get() instanceof Source.Result result
                ? "the results of join '" + joins.get(result.join()).name() + "'"
                : "the fact",
            own.name());
      }
      return Optional.of(ofDimension(join, reference, 0));
    }
    if (outer.isPresent()) {
      return Optional.of(new Link(reference, 1, outer.get()));
    }
    String function = name.toLowerCase(Locale.ROOT);
    if (Functions.NILADIC.contains(function) && reference.steps().size() == 1) {
      Optional<String> refusal = Functions.refusal(function, false, use);
      if (refusal.isPresent()) {
        throw invalid("%s is a function, %s", name, refusal.get());
      }
      return Optional.empty();
    }
    if (own != null && own.dimension() == null) {
      return Optional.empty();
    }
    return Optional.of(new Link(reference, 1, assumeFactColumn(name, expression, join)));
  }

  private void checkVisible(int named, Reference reference, Use use, int join) {
    String name = reference.name(0) + "." + reference.name(1);
    if (named > join || (named == join && use != Use.SELECT)) {
      throw notYetKnown(name, named, use, join);
    }
    if (!joins.get(named).showsColumns()) {
      throw invalid(
          "'%s' is from a semi or anti join, which shows no columns. Make it an inner join.", name);
    }
  }

  /** The column that the reference's name at {@code step} gives in a join's dimension. */
  private Link ofDimension(int join, Reference reference, int step) {
    String name = reference.name(step);
    Dimension dimension = joins.get(join).dimension();
    Optional<DimensionColumn> declared =
        dimension == null ? Optional.empty() : dimension.column(name);
    if (declared.isEmpty()) {
      if (dimension != null && !name.equalsIgnoreCase(Dimension.ROW_KEY)) {
        throw invalid(
            "join '%s' has no column '%s'.%s",
            joins.get(join).name(), name, choices(name, "Its columns", columns(joins.get(join))));
      }
      // It stands in, too, for a column of a dimension that is not yet known.
      return new Link(reference, step + 1, new Source.RawRowKey(join));
    }
    DimensionColumn column = declared.get();
    if (reference.steps().size() > step + 1) {
      Optional<DimensionColumn> entry = column.entry(reference.name(step + 1));
      if (entry.isPresent() && isOnlySpelling(join + "." + entry.get().name())) {
        return new Link(reference, step + 2, new Source.Cell(join, entry.get()));
      }
    }
    return new Link(reference, step + 1, new Source.Cell(join, column));
  }

  /** Qualifiers that differ only in case are two cells, but would be one column to Spark. */
  private boolean isOnlySpelling(String entry) {
    return entrySpellings.computeIfAbsent(entry, first -> first).equals(entry);
  }

  /** For a name that nothing known has: right only if it may yet prove to be the fact's. */
  private Source assumeFactColumn(String name, Expression expression, int join) {
    Source.Result later = results.get(name);
    // A fact column can share a result's name only if it is left out of the output.
    if (factColumns == null && (later == null || isLeftOut.test(name))) {
      return new Source.Fact(name);
    }
    // A misspelt select item names a result after itself, which explains nothing.
    boolean ownName = expression.use == Use.SELECT && expression.isNamedAfter(name);
    if (later == null || (later.join() == join && ownName)) {
      throw unknown(name, expression.use, join);
    }
    String problem = notYetKnown(name, later.join(), expression.use, join).getMessage();
    throw DimjoinException.invalid(
        factColumns == null
            ? problem + " If the fact has that column too, list it in fact.drop."
            : problem);
  }

  private DimjoinException unknown(String name, Use use, int join) {
    List<String> visible = new ArrayList<>();
    if (use == Use.SELECT) {
      visible.addAll(columns(joins.get(join)));
    }
    results.values().stream().filter(r -> r.join() < join).forEach(r -> visible.add(r.name()));
    if (factColumns != null) {
      visible.addAll(factColumns);
    }
    String hint =
        joins.subList(0, join).stream()
            .filter(earlier -> earlier.showsColumns() && has(earlier, name))
            .map(earlier -> " For an earlier join's, write " + earlier.name() + "." + name + ".")
            .findFirst()
            .orElse("");
    String label = factColumns == null ? "Available besides the fact's" : "Available columns";
    return invalid("there is no column '%s'.%s%s", name, hint, choices(name, label, visible));
  }

  private DimjoinException notYetKnown(String name, int from, Use use, int join) {
    String source = joins.get(from).name();
    if (use == Use.WHERE) {
      return invalid(
          "fact.where sees only the fact's columns, and '%s' comes from join '%s'.", name, source);
    }
    if (from > join) {
      return invalid(
          "join '%1$s' uses '%2$s' from the later join '%3$s'. Put '%3$s' first.",
          joins.get(join).name(), name, source);
    }
    return use == Use.KEY
        ? invalid("the key of join '%s' uses '%s', which that join has yet to find.", source, name)
        : invalid(
            "'%s' is a result of join '%s', and so cannot be used in that join's select. Repeat"
                + " its expression.",
            name, source);
  }

  private Optional<Source> factColumn(String name) {
    return factColumns == null
        ? Optional.empty()
        : factColumns.stream().filter(name::equalsIgnoreCase).findFirst().map(Source.Fact::new);
  }

  private Optional<Source> earlierResult(String name, int join) {
    Source.Result result = results.get(name);
    return result != null && result.join() < join ? Optional.of(result) : Optional.empty();
  }

  private static boolean has(Join join, String column) {
    return columns(join).stream().anyMatch(column::equalsIgnoreCase);
  }

  private static List<String> columns(Join join) {
    List<String> names = new ArrayList<>();
    if (join.dimension() != null) {
      join.dimension().columns().forEach(column -> names.add(column.name()));
    }
    if (names.stream().noneMatch(Dimension.ROW_KEY::equalsIgnoreCase)) {
      names.add(Dimension.ROW_KEY);
    }
    return names;
  }

  @SuppressWarnings("AnnotateFormatMethod")
  private static DimjoinException invalid(String format, Object... arguments) {
    return DimjoinException.invalid(format.formatted(arguments));
  }
}
