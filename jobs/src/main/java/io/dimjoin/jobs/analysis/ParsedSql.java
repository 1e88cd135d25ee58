package io.dimjoin.jobs.analysis;

import io.dimjoin.DimjoinException;
import io.dimjoin.internal.SqlNames;
import io.dimjoin.jobs.config.Job.LocatedText;
import io.dimjoin.jobs.config.MistakeList;
import io.dimjoin.jobs.config.SqlText;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.antlr.v4.runtime.ParserRuleContext;
import org.antlr.v4.runtime.tree.TerminalNode;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.ColumnReferenceContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.CurrentLikeContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.DereferenceContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.FunctionCallContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.LambdaContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.NamedExpressionContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.PrimaryExpressionContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.QueryContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.SingleExpressionContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.StarContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.SubscriptContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.TypeConstructorContext;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.WindowSpecContext;
import org.jspecify.annotations.Nullable;

/**
 * One expression of a job file, with the names that it reads. Parsing refuses anything that does
 * not work on one row at a time.
 */
final class ParsedSql {
  /** What escapes mean depends on Spark's settings, so a literal that has any is left to Spark. */
  private static final Pattern PLAIN_STRING = Pattern.compile("'[^'\\\\]*'|\"[^\"\\\\]*\"");

  private static final Pattern RELATIVE_TIME =
      Pattern.compile("(?i)r?['\"]\\s*(now|today|tomorrow|yesterday)");

  /** The setting that holds an expression, which decides what it may contain. */
  enum Use {
    WHERE,
    KEY,
    AS_OF,
    SELECT
  }

  /**
   * A name with the fields and literal subscripts that follow it, as in {@code
   * device.value['city']}.
   *
   * @param start its position in the text
   * @param variables those of the lambdas around it, in lower case
   * @param namesField whether it stands alone in a struct, which names a field after it
   */
  record Reference(int start, List<Step> steps, Set<String> variables, boolean namesField) {
    String name(int step) {
      return steps.get(step).name();
    }

    /** Whether a dot follows the first name, which may then be a join's or {@code fact}. */
    boolean isDotted() {
      return steps.size() > 1 && !steps.get(1).isSubscript();
    }

    Step last() {
      return steps.get(steps.size() - 1);
    }
  }

  /** One name of a reference, and where it ends in the text. */
  record Step(String name, boolean isSubscript, int end) {}

  /** New text for a range of the old. */
  record Edit(int start, int end, String text) {}

  final LocatedText source;
  final Use use;
  final List<Reference> references = new ArrayList<>();

  private final MistakeList mistakes;
  private final SqlText sql;
  private final List<Edit> casts = new ArrayList<>();
  private final int start;
  private final int end;
  private final @Nullable String alias;
  private @Nullable String star;

  /** Empty if the text does not parse. That and any other problem is added to the mistakes. */
  static Optional<ParsedSql> parse(LocatedText source, Use use, MistakeList mistakes) {
    String problem;
    try {
      return Optional.of(new ParsedSql(source, use, mistakes));
    } catch (DimjoinException e) {
      problem = e.getMessage();
    } catch (StackOverflowError e) {
      problem = "has too many operators in a row. Split it up, or use 'in' for a list of values.";
    }
    mistakes.add(source.origin(), MistakeList.quote(source.text()) + " " + problem);
    return Optional.empty();
  }

  private ParsedSql(LocatedText source, Use use, MistakeList mistakes) {
    this.source = source;
    this.use = use;
    this.mistakes = mistakes;
    sql = new SqlText(source.text());
    NamedExpressionContext item = sql.parse(SqlBaseParser::singleExpression).namedExpression();
    ParserRuleContext body = innermost(item.expression());
    start = sql.start(body);
    end = sql.end(body);
    alias = alias(item);
    if (body instanceof StarContext all && use == Use.SELECT && alias == null && endsInStar(all)) {
      star = all.qualifiedName() == null ? "" : sql.name(all.qualifiedName());
    } else {
      walk(body, Set.of());
    }
    if (use == Use.KEY && PLAIN_STRING.matcher(sql.of(body)).matches()) {
      refuse(
          "is a string, not a column. A job file's own quotes are double. For one key that all rows"
              + " share, write string('...').");
    }
  }

  /** The name after {@code as}; else, for a column or a part of one, its last name. */
  Optional<String> name() {
    if (alias != null) {
      return Optional.of(alias);
    }
    return references.stream()
        .filter(reference -> reference.start() == start && reference.last().end() == end)
        .map(reference -> reference.last().name())
        .findFirst();
  }

  /** {@code NAME} for {@code NAME.*}, and the empty string for {@code *}. */
  Optional<String> star() {
    return Optional.ofNullable(star);
  }

  /** The edit that puts a column in place of a reference's first steps. */
  Edit rename(Reference reference, int steps, String column) {
    Step last = reference.last();
    String rest = source.text().substring(reference.steps().get(steps - 1).end(), last.end());
    // Without this alias the new name would show in the struct, and in any JSON made from it.
    String field = reference.namesField() ? " as " + SqlNames.quote(last.name()) : "";
    return new Edit(reference.start(), last.end(), SqlNames.quote(column) + rest + field);
  }

  /** The text with these edits, and without its alias. */
  String rewrite(List<Edit> renames) {
    List<Edit> edits = new ArrayList<>(renames);
    edits.addAll(casts);
    edits.sort(Comparator.comparingInt(Edit::start));
    StringBuilder text = new StringBuilder();
    int done = start;
    for (Edit edit : edits) {
      text.append(source.text(), done, edit.start()).append(edit.text());
      done = edit.end();
    }
    return text.append(source.text(), done, end).toString();
  }

  /** Spark 4 can follow a star with an EXCEPT clause. */
  private boolean endsInStar(StarContext star) {
    return sql.of(star).endsWith("*");
  }

  private @Nullable String alias(NamedExpressionContext item) {
    if (item.getChildCount() == 1) {
      return null;
    }
    if (use != Use.SELECT) {
      throw DimjoinException.invalid("must be one expression, with no name after it.");
    }
    // Without 'as', a list that lacks a comma would quietly rename a column.
    if (item.AS() == null || item.name == null) {
      throw DimjoinException.invalid(
          "needs 'as' and one name for its result, or a comma between two items.");
    }
    return sql.name(item.name);
  }

  private void walk(ParserRuleContext node, Set<String> variables) {
    List<Step> path = path(node);
    if (!path.isEmpty()) {
      if (!variables.contains(lower(path.get(0).name()))) {
        references.add(new Reference(sql.start(node), path, variables, namesField(node)));
      }
    } else if (node instanceof TypeConstructorContext literal) {
      castIfRelative(literal);
    } else if (node instanceof QueryContext) {
      refuse("has a subquery. An expression sees one row at a time.");
    } else if (node instanceof WindowSpecContext) {
      refuse("has a window. An expression sees one row at a time.");
    } else if (node instanceof StarContext) {
      refuse("has a * inside it. Only a whole select item can be * or NAME.*.");
    } else if (node instanceof LambdaContext lambda) {
      Set<String> inner = new HashSet<>(variables);
      lambda.identifier().forEach(variable -> inner.add(lower(sql.name(variable))));
      walk(lambda.expression(), inner);
    } else if (!isRefusedCall(node)) {
      for (ParserRuleContext child : node.getRuleContexts(ParserRuleContext.class)) {
        walk(child, variables);
      }
    }
  }

  /**
   * Spark's parser reads its own clock for {@code timestamp 'now'}. As a cast, the value can get
   * the run's clock from {@link JobExpression}.
   */
  private void castIfRelative(TypeConstructorContext literal) {
    List<ParserRuleContext> parts = literal.getRuleContexts(ParserRuleContext.class);
    String value = sql.of(parts.get(parts.size() - 1));
    if (RELATIVE_TIME.matcher(value).lookingAt()) {
      String cast = "cast(%s as %s)".formatted(value, literal.getStart().getText());
      casts.add(new Edit(sql.start(literal), sql.end(literal), cast));
    }
  }

  /** Empty unless the node is a name followed by nothing but fields and literal subscripts. */
  private List<Step> path(ParserRuleContext node) {
    // The grammar sets 'user' and the like apart, but a column or join of that name comes first.
    if (node instanceof ColumnReferenceContext || node instanceof CurrentLikeContext) {
      return List.of(new Step(sql.name(node), false, sql.end(node)));
    }
    if (node instanceof DereferenceContext field) {
      return extend(field.base, new Step(sql.name(field.fieldName), false, sql.end(node)));
    }
    if (node instanceof SubscriptContext subscript) {
      String key = sql.of(subscript.index);
      if (PLAIN_STRING.matcher(key).matches()) {
        String name = key.substring(1, key.length() - 1);
        return extend(subscript.value, new Step(name, true, sql.end(node)));
      }
    }
    return List.of();
  }

  private List<Step> extend(ParserRuleContext base, Step step) {
    List<Step> path = new ArrayList<>(path(base));
    if (!path.isEmpty()) {
      path.add(step);
    }
    return path;
  }

  private boolean isRefusedCall(ParserRuleContext node) {
    String name;
    boolean hasArguments = true;
    if (node instanceof FunctionCallContext call) {
      name = lower(sql.name(call.functionName()));
      hasArguments = !call.argument.isEmpty();
    } else if (node instanceof PrimaryExpressionContext
        && node.getChild(0) instanceof TerminalNode keyword) {
      // first(), last() and a few more have rules of their own.
      name = lower(keyword.getText());
    } else {
      return false;
    }
    Optional<String> refusal = RefusedFunctions.refusal(name, hasArguments, use);
    refusal.ifPresent(reason -> refuse("calls " + name + ", " + reason));
    return refusal.isPresent();
  }

  private static boolean namesField(ParserRuleContext node) {
    ParserRuleContext outer = node.getParent();
    while (outer.getChildCount() == 1 && !(outer instanceof NamedExpressionContext)) {
      outer = outer.getParent();
    }
    return outer instanceof NamedExpressionContext
        && outer.getChildCount() == 1
        && !(outer.getParent() instanceof SingleExpressionContext);
  }

  /** Skips the rules that only wrap another. */
  private static ParserRuleContext innermost(ParserRuleContext node) {
    return !(node instanceof PrimaryExpressionContext)
            && node.getChildCount() == 1
            && node.getChild(0) instanceof ParserRuleContext child
        ? innermost(child)
        : node;
  }

  private static String lower(String name) {
    return name.toLowerCase(Locale.ROOT);
  }

  private void refuse(String problem) {
    mistakes.add(source.origin(), MistakeList.quote(source.text()) + " " + problem);
  }
}
