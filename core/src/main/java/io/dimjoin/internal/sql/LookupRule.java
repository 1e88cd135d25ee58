package io.dimjoin.internal.sql;

import io.dimjoin.internal.SparkInternals;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import scala.collection.immutable.Seq;

/** The optimizer's last step: fetch only the map entries used, and look join keys up. */
final class LookupRule extends Rule<LogicalPlan> {
  static final String ENABLED = "spark.dimjoin.lookup.enabled";

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    // A subquery is optimized by itself first, and may yet become one side of a join.
    if (plan instanceof Subquery || !readsHBase(plan)) {
      return plan;
    }
    SparkSession spark = SparkSession.active();
    LogicalPlan narrowed = MapEntryPruning.narrow(plan);
    if (spark.conf().get(ENABLED, "true").strip().equalsIgnoreCase("false")) {
      return narrowed;
    }
    JoinRewrite rewrite = new JoinRewrite(spark);
    return narrowed.transformUpWithSubqueries(
        CatalystTrees.rule(
            node -> node instanceof Join join ? rewrite.of(join).orElse(join) : node));
  }

  private static boolean readsHBase(LogicalPlan plan) {
    return CatalystTrees.anywhere(
        plan,
        node ->
            node instanceof DataSourceV2ScanRelation relation
                && relation.scan() instanceof HBaseScan);
  }

  /**
   * The parent of the left join of some rows, whose last column is a row key, to a lookup's {@link
   * LookupJoinRows}. The optimizer moves nothing past a node that it does not know, and prunes no
   * column that it refers to, so that layout holds however often the plan is optimized.
   *
   * <p>{@link LookupOperator} says why some methods come in pairs.
   */
  public static final class LookupJoin extends LogicalPlan {
    private final LogicalPlan child;
    private final PendingLookup lookup;

    /** Public because Catalyst copies nodes by reflection. */
    public LookupJoin(LogicalPlan child, PendingLookup lookup) {
      this.child = child;
      this.lookup = lookup;
    }

    LogicalPlan child() {
      return child;
    }

    PendingLookup lookup() {
      return lookup;
    }

    @Override
    public Seq<Attribute> output() {
      return SparkInternals.seq(CatalystTrees.output(child));
    }

    @Override
    public AttributeSet references() {
      return child.outputSet();
    }

    @Override
    public Seq<LogicalPlan> children() {
      return SparkInternals.seq(List.of(child));
    }

    @Override
    public LogicalPlan withNewChildrenInternal(scala.collection.IndexedSeq<LogicalPlan> children) {
      return new LookupJoin(children.iterator().next(), lookup);
    }

    public TreeNode<?> withNewChildrenInternal(
        scala.collection.immutable.IndexedSeq<LogicalPlan> children) {
      return new LookupJoin(children.iterator().next(), lookup);
    }

    @Override
    public String argString(int maxFields) {
      return lookup.description();
    }

    @Override
    public int productArity() {
      return 2;
    }

    @Override
    public Object productElement(int n) {
      return n == 0 ? child : lookup;
    }

    @Override
    public boolean canEqual(Object other) {
      return other instanceof LookupJoin;
    }
  }
}
