package io.dimjoin.jobs.config;

import static io.dimjoin.jobs.expression.Mistakes.choices;
import static io.dimjoin.jobs.expression.Mistakes.quote;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.jobs.expression.Expression;
import io.dimjoin.jobs.expression.Expression.Use;
import io.dimjoin.jobs.expression.Mistakes;
import io.dimjoin.jobs.expression.Resolved;
import io.dimjoin.jobs.expression.Scope;
import io.dimjoin.jobs.expression.Source;
import io.dimjoin.spark.Names;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Applies the naming rules to a whole job. It runs twice: when the file is read, with what the file
 * alone tells, and again with the real tables.
 */
public final class Resolution {
  private static final Pattern RESULT_NAME = Pattern.compile("[\\p{L}\\p{N}_]+");

  /** The hidden column in which Spark tells a row's file. */
  private static final String METADATA = "_metadata";

  /** An expression of the job with its names tied to columns. */
  public record Sql(LocatedText source, Resolved resolved) {}

  /** One column that a join adds. */
  public record Result(int join, String name, Sql value) {}

  private record Item(int join, String name, LocatedText source, Expression expression) {}

  private final FactSpec fact;
  private final @Nullable List<String> dataColumns;
  private final List<String> partitionColumns;
  private final List<Scope.Join> joins;
  private final Mistakes mistakes;
  private final List<Item> items = new ArrayList<>();
  private final Scope scope;

  /**
   * @param dataColumns null while they are unknown
   * @param dimensions those that are known, by their name in the job
   */
  public Resolution(
      FactSpec fact,
      List<JoinSpec> specs,
      @Nullable List<String> dataColumns,
      List<String> partitionColumns,
      Map<String, Dimension> dimensions,
      Mistakes mistakes) {
    this.fact = fact;
    this.dataColumns = dataColumns;
    this.partitionColumns = partitionColumns;
    this.mistakes = mistakes;
    joins =
        specs.stream()
            .map(
                spec ->
                    new Scope.Join(
                        spec.name(), spec.type().showsColumns(), dimensions.get(spec.dimension())))
            .toList();
    for (int join = 0; join < specs.size(); join++) {
      for (LocatedText item : specs.get(join).select()) {
        addItem(join, item);
      }
    }
    checkFactLists();
    checkResultNames();
    List<Source.Result> results =
        items.stream().map(item -> new Source.Result(item.join(), item.name())).toList();
    scope = new Scope(factColumns(), this::isLeftOut, joins, results, mistakes);
  }

  /** Whether {@code fact.select} or {@code fact.drop} keeps a data column out of the output. */
  public boolean isLeftOut(String column) {
    return lists(fact.drop(), column)
        || (!fact.select().isEmpty() && !lists(fact.select(), column));
  }

  /** Empty where the job has none, or it does not parse. */
  public Optional<Sql> where() {
    return Optional.ofNullable(fact.where()).flatMap(where -> resolve(where, Use.WHERE, 0));
  }

  /** Empty where it does not parse. */
  public Optional<Sql> key(int join, LocatedText key) {
    return resolve(key, Use.KEY, join);
  }

  /** Those of all the joins, in the order of the output. */
  public List<Result> results() {
    List<Result> results = new ArrayList<>();
    for (Item item : items) {
      Resolved value = scope.resolve(item.expression(), item.join());
      results.add(new Result(item.join(), item.name(), new Sql(item.source(), value)));
    }
    return results;
  }

  private Optional<Sql> resolve(LocatedText sql, Use use, int join) {
    return Expression.parse(sql.text(), sql.origin(), use, mistakes)
        .map(expression -> new Sql(sql, scope.resolve(expression, join)));
  }

  private void addItem(int join, LocatedText item) {
    int before = mistakes.count();
    Expression expression =
        Expression.parse(item.text(), item.origin(), Use.SELECT, mistakes).orElse(null);
    if (expression == null) {
      return;
    }
    Optional<String> star = expression.star();
    Optional<String> name = expression.name();
    if (star.isPresent()) {
      addAllColumns(join, star.get(), item);
    } else if (name.isPresent()) {
      items.add(new Item(join, name.get(), item, expression));
    } else if (mistakes.count() == before) {
      mistakes.add(item.origin(), quote(item.text()) + " needs a name. End it with 'as NAME'.");
    }
  }

  private void addAllColumns(int join, String qualifier, LocatedText item) {
    Optional<Integer> named =
        qualifier.isEmpty() ? Optional.of(join) : Scope.find(joins, qualifier);
    if (named.isEmpty() || named.get() > join) {
      List<String> names = joins.subList(0, join + 1).stream().map(Scope.Join::name).toList();
      mistakes.add(
          item.origin(),
          quote(item.text())
              + " must name this join or an earlier one."
              + choices(qualifier, "Those are", names));
      return;
    }
    Scope.Join source = joins.get(named.get());
    if (source.dimension() != null) {
      for (DimensionColumn column : source.dimension().columns()) {
        String sql = Names.quote(source.name()) + "." + Names.quote(column.name());
        addItem(join, new LocatedText(sql, item.origin()));
      }
    }
  }

  private void checkFactLists() {
    List<String> columns = factColumns();
    for (LocatedText name : Stream.concat(fact.select().stream(), fact.drop().stream()).toList()) {
      if (columns != null && !contains(columns, name.text())) {
        mistakes.add(
            name.origin(),
            "the fact has no column %s.%s"
                .formatted(quote(name.text()), choices(name.text(), "Its columns", columns)));
      }
    }
    for (LocatedText name : fact.drop()) {
      if (contains(partitionColumns, name.text())) {
        mistakes.add(
            name.origin(),
            quote(name.text())
                + " is a partition column, which is always written. Do not drop it.");
      }
    }
  }

  private void checkResultNames() {
    Map<String, Item> taken = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    for (Item item : items) {
      String problem = problem(item.name(), taken.putIfAbsent(item.name(), item));
      if (problem != null) {
        mistakes.add(item.source().origin(), "the result " + quote(item.name()) + " " + problem);
      }
    }
  }

  private @Nullable String problem(String name, @Nullable Item namesake) {
    if (!RESULT_NAME.matcher(name).matches()) {
      return "cannot be a column's name. Give it one of letters, digits and _, with 'as NAME'.";
    }
    if (name.equalsIgnoreCase(METADATA)) {
      return "has a name that Spark keeps for itself. Rename it with 'as NAME'.";
    }
    if (namesake != null) {
      return "is already given at %s. Rename one with 'as NAME'."
          .formatted(namesake.source().origin());
    }
    if (contains(partitionColumns, name)) {
      return "has the name of a partition column. Rename it with 'as NAME'.";
    }
    boolean inFact = dataColumns == null ? lists(fact.select(), name) : contains(dataColumns, name);
    return inFact && !isLeftOut(name)
        ? "has the name of a fact column. Rename it with 'as NAME', or list that column in fact.drop."
        : null;
  }

  private @Nullable List<String> factColumns() {
    return dataColumns == null
        ? null
        : Stream.concat(dataColumns.stream(), partitionColumns.stream()).toList();
  }

  private static boolean lists(List<LocatedText> names, String column) {
    return names.stream().anyMatch(name -> name.text().equalsIgnoreCase(column));
  }

  private static boolean contains(List<String> names, String column) {
    return names.stream().anyMatch(column::equalsIgnoreCase);
  }
}
