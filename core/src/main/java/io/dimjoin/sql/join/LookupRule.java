package io.dimjoin.sql.join;

import io.dimjoin.sql.scan.HBaseScan;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;

/** The optimizer's last step: fetch only the map entries used, and look join keys up. */
public final class LookupRule extends Rule<LogicalPlan> {
  static final String ENABLED = "spark.dimjoin.lookup.enabled";

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    // A subquery is optimized by itself first, and may yet become one side of a join.
    if (plan instanceof Subquery || !readsHBase(plan)) {
      return plan;
    }
    SparkSession spark = SparkSession.active();
    LogicalPlan narrowed = MapEntries.narrow(plan);
    if (spark.conf().get(ENABLED, "true").strip().equalsIgnoreCase("false")) {
      return narrowed;
    }
    JoinRewrite rewrite = new JoinRewrite(spark);
    return narrowed.transformUpWithSubqueries(
        Trees.rule(node -> node instanceof Join join ? rewrite.of(join).orElse(join) : node));
  }

  private static boolean readsHBase(LogicalPlan plan) {
    return Trees.anywhere(
        plan,
        node ->
            node instanceof DataSourceV2ScanRelation relation
                && relation.scan() instanceof HBaseScan);
  }
}
