package io.dimjoin.internal.sql;

import io.dimjoin.internal.SparkInternals;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.planning.PhysicalOperation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import scala.Tuple3;

/**
 * A side of a join that only filters and projects one of our tables.
 *
 * @param values each of the side's columns, in terms of the scan's
 * @param filters in terms of the scan's columns
 */
record JoinTableSide(
    DataSourceV2ScanRelation relation,
    HBaseScan scan,
    Map<ExprId, Expression> values,
    List<Expression> filters) {

  /** Up to this many listed keys, reading them all is cheaper than a pass over the other side. */
  private static final int FEW_KEYS = 100;

  /** A condition that names one row for each row of the other side. */
  record KeyMatch(Expression column, Expression value, Expression rowKey) {}

  static Optional<JoinTableSide> of(LogicalPlan plan) {
    Tuple3<?, ?, ?> parts = PhysicalOperation.unapply(plan).get();
    if (!(parts._3() instanceof DataSourceV2ScanRelation relation
            && relation.scan() instanceof HBaseScan scan)
        || !plan.deterministic()
        || scan.limit() != Long.MAX_VALUE
        || (scan.keys().count() <= FEW_KEYS && scan.keys().isKeyList())) {
      return Optional.empty();
    }
    return Optional.of(
        new JoinTableSide(
            relation,
            scan,
            CatalystTrees.definitions(SparkInternals.list(NamedExpression.class, parts, "_1")),
            SparkInternals.list(Expression.class, parts, "_2")));
  }

  Optional<KeyMatch> match(Expression condition, LogicalPlan other) {
    if (!(condition instanceof EqualTo || condition instanceof EqualNullSafe)) {
      return Optional.empty();
    }
    List<Expression> operands = CatalystTrees.children(condition);
    for (int side = 0; side < 2; side++) {
      Expression value = operands.get(1 - side);
      Optional<KeyColumn> key = keyColumn(CatalystTrees.substitute(operands.get(side), values));
      if (key.isPresent()
          && value.references().subsetOf(other.outputSet())
          && (condition instanceof EqualTo || key.get().isRaw())) {
        return Optional.of(new KeyMatch(operands.get(side), value, key.get().encode(value)));
      }
    }
    return Optional.empty();
  }

  /** A cast between string and binary keeps the bytes. Any other may make two keys equal. */
  private Optional<KeyColumn> keyColumn(Expression expression) {
    if (expression instanceof Cast cast
        && isBytes(cast.dataType())
        && isBytes(cast.child().dataType())) {
      return keyColumn(cast.child()).filter(key -> !key.isConverted());
    }
    List<ExprId> columns = CatalystTrees.output(relation).stream().map(Attribute::exprId).toList();
    int position = expression instanceof Attribute column ? columns.indexOf(column.exprId()) : -1;
    return position < 0
        ? Optional.empty()
        : KeyColumn.of(
            scan.selection().columns().get(position), scan.selection().dimension().text());
  }

  private static boolean isBytes(DataType type) {
    return DataTypes.StringType.equals(type) || DataTypes.BinaryType.equals(type);
  }
}
