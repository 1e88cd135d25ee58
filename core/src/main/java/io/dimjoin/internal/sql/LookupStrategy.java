package io.dimjoin.internal.sql;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.internal.sql.LookupOperator.HBaseLookupExec;
import io.dimjoin.internal.sql.LookupOperator.LookupJoinExec;
import io.dimjoin.internal.sql.LookupRule.LookupJoin;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.catalyst.planning.PhysicalOperation;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import scala.collection.immutable.Seq;

/** Plans the nodes that {@link LookupRule} makes. The join between them is Spark's own. */
final class LookupStrategy extends SparkStrategy {
  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    List<SparkPlan> planned = new ArrayList<>();
    if (plan instanceof LookupJoin join) {
      planned.add(new LookupJoinExec(planLater(join.child()), join.lookup()));
    } else if (plan instanceof DataSourceV2ScanRelation relation
        && relation.scan() instanceof PendingLookup lookup) {
      planned.add(new HBaseLookupExec(SparkInternals.seq(CatalystTrees.output(relation)), lookup));
    } else if (plan instanceof Project project && isLookup(project.child())) {
      planned.add(
          SparkInternals.make(
              ProjectExec.class,
              SparkInternals.call(project, "projectList"),
              planLater(project.child())));
    } else if (plan instanceof Filter filter && isLookup(filter.child())) {
      planned.add(new FilterExec(filter.condition(), planLater(filter.child())));
    }
    return SparkInternals.seq(planned);
  }

  /** A second optimization can put these over a lookup, and Spark would plan it all as a scan. */
  private static boolean isLookup(LogicalPlan plan) {
    return PhysicalOperation.unapply(plan).get()._3() instanceof DataSourceV2ScanRelation relation
        && relation.scan() instanceof PendingLookup;
  }
}
