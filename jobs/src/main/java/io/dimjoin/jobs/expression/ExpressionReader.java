package io.dimjoin.jobs.expression;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.expression.Expression.Use;
import io.dimjoin.jobs.expression.Reference.Step;
import java.util.ArrayList;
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
import org.apache.spark.sql.catalyst.parser.SqlBaseParser.WindowSpecContext;
import org.jspecify.annotations.Nullable;

/** Walks one expression's parse tree for the names it reads and the constructs it may not hold. */
final class ExpressionReader {
  /** What escapes mean depends on Spark's settings, so a literal that has any is left to Spark. */
  private static final Pattern PLAIN_STRING = Pattern.compile("'[^'\\\\]*'|\"[^\"\\\\]*\"");

  private final String text;
  private final String origin;
  private final Use use;
  private final Mistakes mistakes;
  private final SqlText sql;
  private final List<Reference> references = new ArrayList<>();

  ExpressionReader(String text, String origin, Use use, Mistakes mistakes) {
    this.text = text;
    this.origin = origin;
    this.use = use;
    this.mistakes = mistakes;
    sql = new SqlText(text);
  }

  Optional<Expression> read() {
    try {
      return Optional.of(read(sql.parse(SqlBaseParser::singleExpression).namedExpression()));
    } catch (DimjoinException e) {
      refuse(e.getMessage());
    } catch (StackOverflowError e) {
      refuse("has too many operators in a row. Split it up, or use 'in' for a list of values.");
    }
    return Optional.empty();
  }

  private Expression read(NamedExpressionContext item) {
    ParserRuleContext body = innermost(item.expression());
    String alias = alias(item);
    String star = null;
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
    return new Expression(
        text, origin, use, sql.start(body), sql.end(body), List.copyOf(references), alias, star);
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
    Optional<String> refusal = Functions.refusal(name, hasArguments, use);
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
    mistakes.add(origin, Mistakes.quote(text) + " " + problem);
  }
}
