package io.dimjoin.internal.sql;

import static io.dimjoin.internal.SparkInternals.call;
import static io.dimjoin.internal.SparkInternals.list;
import static io.dimjoin.internal.SparkInternals.make;
import static io.dimjoin.internal.SparkInternals.seq;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.plans.logical.WindowGroupLimit;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import scala.Option;
import scala.runtime.AbstractPartialFunction;

/** Reads and builds Catalyst's trees in ways that link on Spark 3.5 and 4. */
final class CatalystTrees {
  static final Expression TRUE = new Literal(true, DataTypes.BooleanType);
  static final Expression FALSE = new Literal(false, DataTypes.BooleanType);

  /** These keep, drop or group their input's rows, and add none. */
  private static final List<Class<?>> ROW_REDUCING =
      List.of(
          Project.class,
          Filter.class,
          Sort.class,
          Window.class,
          WindowGroupLimit.class,
          GlobalLimit.class,
          LocalLimit.class,
          Sample.class,
          RepartitionOperation.class,
          RebalancePartitions.class,
          Aggregate.class);

  private CatalystTrees() {}

  /** Whether a node adds no rows, and uses a column only where its expressions name it. */
  static boolean onlyReducesRows(LogicalPlan node) {
    return isAny(ROW_REDUCING, node);
  }

  static boolean isAny(List<Class<?>> types, LogicalPlan node) {
    return types.stream().anyMatch(type -> type.isInstance(node));
  }

  /** Whether any node passes the test, those of subqueries included. */
  static boolean anywhere(LogicalPlan plan, Predicate<LogicalPlan> test) {
    return plan.exists(
        node ->
            test.test(node)
                || list(LogicalPlan.class, node, "subqueries").stream()
                    .anyMatch(subquery -> anywhere(subquery, test)));
  }

  static List<Attribute> output(Object plan) {
    return list(Attribute.class, plan, "output");
  }

  static List<LogicalPlan> children(LogicalPlan plan) {
    return list(LogicalPlan.class, plan, "children");
  }

  static List<Expression> children(Expression expression) {
    return list(Expression.class, expression, "children");
  }

  static List<Expression> expressions(LogicalPlan plan) {
    return list(Expression.class, plan, "expressions");
  }

  static List<Expression> conjuncts(Expression condition) {
    return condition instanceof And and
        ? Stream.concat(conjuncts(and.left()).stream(), conjuncts(and.right()).stream()).toList()
        : List.of(condition);
  }

  /** Replaces attributes. */
  static Expression substitute(Expression expression, Map<ExprId, Expression> values) {
    return expression.transformUp(
        rule(part -> part instanceof Attribute a ? values.getOrDefault(a.exprId(), a) : part));
  }

  /** What each of a projection's columns is made from. */
  static Map<ExprId, Expression> definitions(List<NamedExpression> projection) {
    Map<ExprId, Expression> values = new HashMap<>();
    projection.forEach(
        named ->
            values.put(
                named.exprId(), named instanceof Alias alias ? alias.child() : (Expression) named));
    return values;
  }

  /** What Catalyst's {@code transform} methods take. */
  static <T> scala.PartialFunction<T, T> rule(UnaryOperator<T> change) {
    return new AbstractPartialFunction<T, T>() {
      @Override
      public boolean isDefinedAt(T node) {
        return true;
      }

      @Override
      public T apply(T node) {
        return change.apply(node);
      }
    };
  }

  static Attribute attribute(String name, DataType type) {
    return make(
        AttributeReference.class,
        name,
        type,
        true,
        Metadata.empty(),
        NamedExpression.newExprId(),
        seq(List.of()));
  }

  /** A column that takes an attribute's place. */
  static Expression as(Expression value, Attribute attribute) {
    return make(
        Alias.class,
        value,
        attribute.name(),
        attribute.exprId(),
        call(attribute, "qualifier"),
        Option.apply(attribute.metadata()),
        seq(List.of()));
  }

  @SafeVarargs
  static LogicalPlan project(LogicalPlan child, List<? extends Expression>... columns) {
    List<Expression> all = new ArrayList<>();
    for (List<? extends Expression> some : columns) {
      all.addAll(some);
    }
    return make(Project.class, seq(all), child);
  }
}
