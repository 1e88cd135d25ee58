package io.dimjoin.internal.sql;

import static io.dimjoin.internal.sql.CatalystTrees.isAny;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.internal.sql.LookupRule.LookupJoin;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.DynamicPruning;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.LambdaFunction;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.TryEval;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationRef;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LeafNode;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import scala.runtime.BoxedUnit;

/**
 * Finds a query for the keys on one side of a join. Too many keys only cost time, and so do too
 * few: {@link JoinedRowChecker} reads a key that was not collected when it arrives.
 */
final class JoinKeyQuery {
  /** Given the same rows in any order, these give the same rows again. */
  private static final List<Class<?>> REPEATABLE =
      List.of(
          LeafNode.class,
          Project.class,
          Filter.class,
          Join.class,
          LookupJoin.class,
          Union.class,
          Expand.class,
          Generate.class,
          Sort.class,
          RepartitionOperation.class,
          RebalancePartitions.class);

  private static final int FEW_ROWS = 20_000;

  private JoinKeyQuery() {}

  /** A plan of one column; empty if a second evaluation could not be trusted to repeat. */
  static Optional<LogicalPlan> of(LogicalPlan side, Expression key) {
    if (side.isStreaming() || !side.deterministic() || !standsAlone(side)) {
      return Optional.empty();
    }
    return find(side, key).map(JoinKeyQuery::withoutDynamicPruning);
  }

  private static Optional<LogicalPlan> find(LogicalPlan plan, Expression key) {
    if (plan instanceof Project project && key instanceof Attribute) {
      return find(
          project.child(),
          CatalystTrees.substitute(
              key,
              CatalystTrees.definitions(
                  SparkInternals.list(NamedExpression.class, project, "projectList"))));
    }
    boolean repeatable = isRepeatable(plan) || isHeadOfAScan(plan);
    if (!repeatable || keepsEveryKey(plan)) {
      Optional<LogicalPlan> origin =
          origins(plan).stream()
              .filter(child -> key.references().subsetOf(child.outputSet()))
              .findFirst();
      if (origin.isPresent()) {
        return find(origin.get(), key);
      }
    }
    Attribute column = CatalystTrees.attribute("key", key.dataType());
    return repeatable
        ? Optional.of(
            CatalystTrees.project(plan, List.of(CatalystTrees.as(nullOnError(key), column))))
        : Optional.empty();
  }

  /**
   * The key is evaluated here for rows that may never reach the join, so it must not fail. If such
   * a row does reach it, the join fails. Spark evaluates a repeated part ahead of the whole, so
   * that needs its own guard.
   */
  private static Expression nullOnError(Expression key) {
    if (key instanceof Attribute) {
      return key;
    }
    Set<Expression> seen = new HashSet<>();
    Set<Expression> repeated = new HashSet<>();
    key.foreach(
        part -> {
          if (!seen.add(part.canonicalized())) {
            repeated.add(part.canonicalized());
          }
          return BoxedUnit.UNIT;
        });
    return new TryEval(guard(key, repeated));
  }

  private static Expression guard(Expression part, Set<Expression> repeated) {
    if (part.foldable()
        || part instanceof LambdaFunction
        || CatalystTrees.children(part).isEmpty()) {
      return part;
    }
    Expression guarded = part.mapChildren(child -> guard(child, repeated));
    return repeated.contains(part.canonicalized()) ? new TryEval(guarded) : guarded;
  }

  /** The children whose columns a plan passes on unchanged, for some or all of their rows. */
  private static List<LogicalPlan> origins(LogicalPlan plan) {
    if (plan instanceof LookupJoin lookup) {
      return lookup.child() instanceof Join join ? List.of(join.left()) : List.of();
    }
    if (plan instanceof Join join && isLeftOuter(join)) {
      return List.of(join.left());
    }
    boolean inner = plan instanceof Join join && join.joinType() instanceof InnerLike;
    return inner || CatalystTrees.onlyReducesRows(plan) ? CatalystTrees.children(plan) : List.of();
  }

  private static boolean keepsEveryKey(LogicalPlan plan) {
    return plan instanceof Project
        || plan instanceof Sort
        || plan instanceof Aggregate
        || plan instanceof RepartitionOperation
        || plan instanceof LookupJoin
        || (plan instanceof Join join && isLeftOuter(join));
  }

  private static boolean isLeftOuter(Join join) {
    return join.joinType().equals(LeftOuter$.MODULE$);
  }

  private static boolean isRepeatable(LogicalPlan plan) {
    return !plan.exists(
        node ->
            !isAny(REPEATABLE, node)
                && !(node instanceof Aggregate aggregate && isOrderless(aggregate)));
  }

  /**
   * What a query's LIMIT leaves of a left join's facts. If they differ, only a few keys are read
   * late.
   */
  private static boolean isHeadOfAScan(LogicalPlan plan) {
    return plan instanceof LocalLimit limit
        && limit.limitExpr() instanceof Literal rows
        && (int) rows.value() <= FEW_ROWS
        && !limit
            .child()
            .exists(node -> !isAny(List.of(LeafNode.class, Project.class, Filter.class), node));
  }

  private static boolean isOrderless(Aggregate aggregate) {
    return CatalystTrees.expressions(aggregate).stream()
        .noneMatch(column -> column.exists(JoinKeyQuery::dependsOnOrder));
  }

  private static boolean dependsOnOrder(Expression part) {
    return part instanceof AggregateFunction
        && !Set.of("count", "min", "max", "sum", "avg").contains(part.prettyName());
  }

  /** A reference to a common table expression means nothing outside its query. */
  private static boolean standsAlone(LogicalPlan plan) {
    return !CatalystTrees.anywhere(plan, CTERelationRef.class::isInstance);
  }

  /** It waits for a broadcast of the main query's. The optimizer adds its own where it can. */
  private static LogicalPlan withoutDynamicPruning(LogicalPlan plan) {
    return plan.transformAllExpressions(
        CatalystTrees.rule(part -> part instanceof DynamicPruning ? CatalystTrees.TRUE : part));
  }
}
