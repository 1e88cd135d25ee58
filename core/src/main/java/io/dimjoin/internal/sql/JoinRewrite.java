package io.dimjoin.internal.sql;

import static io.dimjoin.internal.SparkInternals.make;
import static io.dimjoin.internal.SparkInternals.seq;

import io.dimjoin.internal.sql.LookupRule.LookupJoin;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.types.DataTypes;
import scala.Option;

/**
 * Rewrites one query's joins on row keys. A row key names at most one row, so every kind of join is
 * a left join on the key alone, followed by a filter or a projection.
 */
final class JoinRewrite {
  private static final JoinHint BROADCAST_RIGHT =
      new JoinHint(Option.empty(), Option.apply(new HintInfo(Option.apply(BROADCAST$.MODULE$))));

  private final SparkSession spark;
  private final AtomicInteger lookups = new AtomicInteger();

  /**
   * The other side's rows, each beside its row of the table.
   *
   * @param matches whether the pair meets the join's condition; never null
   * @param values each of the table side's columns
   */
  private record Paired(LogicalPlan plan, Expression matches, Map<ExprId, Expression> values) {}

  JoinRewrite(SparkSession spark) {
    this.spark = spark;
  }

  /** Empty if the join is left to Spark. */
  Optional<LogicalPlan> of(Join join) {
    if (join.condition().isEmpty()
        || !join.condition().get().deterministic()
        || asksForShuffle(join.hint().leftHint())
        || asksForShuffle(join.hint().rightHint())) {
      return Optional.empty();
    }
    List<Expression> conditions = CatalystTrees.conjuncts(join.condition().get());
    Supplier<Optional<Paired>> tableOnRight = () -> pair(join.left(), join.right(), conditions);
    Supplier<Optional<Paired>> tableOnLeft = () -> pair(join.right(), join.left(), conditions);
    JoinType type = join.joinType();
    if (type instanceof InnerLike) {
      return tableOnRight.get().or(tableOnLeft).map(pairs -> keep(pairs, pairs.matches, join));
    } else if (type.equals(LeftOuter$.MODULE$)) {
      return tableOnRight.get().map(pairs -> pad(pairs, join));
    } else if (type.equals(RightOuter$.MODULE$)) {
      return tableOnLeft.get().map(pairs -> pad(pairs, join));
    } else if (type.equals(LeftSemi$.MODULE$)) {
      return tableOnRight
          .get()
          .or(() -> pairWithDistinctKeys(join, conditions))
          .map(pairs -> keep(pairs, pairs.matches, join));
    } else if (type.equals(LeftAnti$.MODULE$)) {
      return tableOnRight.get().map(pairs -> keep(pairs, new Not(pairs.matches), join));
    } else if (type instanceof ExistenceJoin existence) {
      return tableOnRight
          .get()
          .map(
              pairs ->
                  CatalystTrees.project(
                      pairs.plan,
                      CatalystTrees.output(join.left()),
                      List.of(CatalystTrees.as(pairs.matches, existence.exists()))));
    }
    return Optional.empty();
  }

  private static boolean asksForShuffle(Option<HintInfo> hint) {
    return hint.isDefined() && hint.get().strategy().exists(s -> !s.equals(BROADCAST$.MODULE$));
  }

  private Optional<Paired> pair(LogicalPlan other, LogicalPlan table, List<Expression> conditions) {
    Optional<JoinTableSide> side = JoinTableSide.of(table);
    for (Expression condition : conditions) {
      Optional<JoinTableSide.KeyMatch> match = side.flatMap(s -> s.match(condition, other));
      Optional<LogicalPlan> keys = match.flatMap(m -> JoinKeyQuery.of(other, m.rowKey()));
      if (keys.isPresent()) {
        List<Expression> rest = new ArrayList<>(conditions);
        rest.remove(condition);
        return Optional.of(pair(other, side.get(), match.get().rowKey(), keys.get(), rest));
      }
    }
    return Optional.empty();
  }

  private Paired pair(
      LogicalPlan other,
      JoinTableSide side,
      Expression rowKey,
      LogicalPlan keys,
      List<Expression> rest) {
    PendingLookup lookup = new PendingLookup(spark, side.scan(), keys, lookups);
    List<Attribute> columns =
        Arrays.stream(lookup.readSchema().fields())
            .map(field -> CatalystTrees.attribute(field.name(), field.dataType()))
            .toList();
    Attribute key = CatalystTrees.attribute("_lookup", rowKey.dataType());
    LogicalPlan join =
        make(
            Join.class,
            CatalystTrees.project(
                other, CatalystTrees.output(other), List.of(CatalystTrees.as(rowKey, key))),
            make(DataSourceV2ScanRelation.class, side.relation().relation(), lookup, seq(columns)),
            LeftOuter$.MODULE$,
            Option.apply(new EqualTo(key, columns.get(LookupJoinRows.KEY))),
            BROADCAST_RIGHT);

    Map<ExprId, Expression> cells = new HashMap<>();
    List<Attribute> scanned = CatalystTrees.output(side.relation());
    for (int i = 0; i < scanned.size(); i++) {
      cells.put(scanned.get(i).exprId(), columns.get(LookupJoinRows.FIRST_COLUMN + i));
    }
    Map<ExprId, Expression> values = new HashMap<>();
    side.values().forEach((id, value) -> values.put(id, CatalystTrees.substitute(value, cells)));
    List<Expression> tests = new ArrayList<>(List.of(columns.get(LookupJoinRows.FOUND)));
    side.filters().forEach(filter -> tests.add(CatalystTrees.substitute(filter, cells)));
    rest.forEach(condition -> tests.add(CatalystTrees.substitute(condition, values)));
    // Nested, so that no test is tried on a row that an earlier one has ruled out.
    Expression matches = CatalystTrees.TRUE;
    for (int i = tests.size() - 1; i >= 0; i--) {
      matches = new If(tests.get(i), matches, CatalystTrees.FALSE);
    }
    return new Paired(new LookupJoin(join, lookup), matches, values);
  }

  /** For {@code WHERE row_key IN (SELECT ...)}, where each of the table's rows comes out once. */
  private Optional<Paired> pairWithDistinctKeys(Join join, List<Expression> conditions) {
    if (conditions.size() != 1) {
      return Optional.empty();
    }
    return JoinTableSide.of(join.left())
        .flatMap(side -> side.match(conditions.get(0), join.right()))
        .flatMap(
            match -> {
              Attribute key = CatalystTrees.attribute("key", match.value().dataType());
              LogicalPlan keys =
                  CatalystTrees.project(
                      join.right(), List.of(CatalystTrees.as(match.value(), key)));
              LogicalPlan distinct =
                  make(Aggregate.class, seq(List.of(key)), seq(List.of(key)), keys);
              return pair(distinct, join.left(), List.of(new EqualTo(match.column(), key)));
            });
  }

  private static LogicalPlan keep(Paired pairs, Expression condition, Join join) {
    return columns(new Filter(condition, pairs.plan), pairs.values, join, value -> value);
  }

  private static LogicalPlan pad(Paired pairs, Join join) {
    Attribute matches = CatalystTrees.attribute("_matches", DataTypes.BooleanType);
    LogicalPlan judged =
        CatalystTrees.project(
            pairs.plan,
            CatalystTrees.output(pairs.plan),
            List.of(CatalystTrees.as(pairs.matches, matches)));
    return columns(
        judged,
        pairs.values,
        join,
        value -> new If(matches, value, new Literal(null, value.dataType())));
  }

  private static LogicalPlan columns(
      LogicalPlan plan, Map<ExprId, Expression> values, Join join, UnaryOperator<Expression> wrap) {
    List<Expression> columns = new ArrayList<>();
    for (Attribute column : CatalystTrees.output(join)) {
      Expression value = values.get(column.exprId());
      columns.add(value == null ? column : CatalystTrees.as(wrap.apply(value), column));
    }
    return CatalystTrees.project(plan, columns);
  }
}
