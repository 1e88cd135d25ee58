package io.dimjoin.sql;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.testing.Shared;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.metric.SQLMetric;

/** Sessions with the extension, and what their queries' operators counted. */
final class Plans {
  private Plans() {}

  static SparkSession session() {
    SparkSession spark = Shared.spark().newSession();
    DimjoinExtensions.enable(spark);
    spark.conf().set("spark.dimjoin.hbase.quorum", Shared.hbase().quorum());
    return spark;
  }

  static String text(Dataset<Row> query) {
    return query.queryExecution().executedPlan().toString();
  }

  /** The total over all operators of the figure that the UI shows under this name. */
  static long metric(Dataset<Row> query, String name) {
    return operators(query.queryExecution().executedPlan())
        .flatMap(
            operator ->
                SparkInternals.list(SQLMetric.class, operator.metrics().values(), "toList")
                    .stream())
        .filter(metric -> metric.name().contains(name))
        .mapToLong(SQLMetric::value)
        .sum();
  }

  private static Stream<SparkPlan> operators(SparkPlan plan) {
    if (plan instanceof AdaptiveSparkPlanExec adaptive) {
      return operators(adaptive.executedPlan());
    }
    if (plan instanceof QueryStageExec stage) {
      return operators(stage.plan());
    }
    return Stream.concat(
        Stream.of(plan),
        SparkInternals.list(SparkPlan.class, plan, "children").stream().flatMap(Plans::operators));
  }
}
