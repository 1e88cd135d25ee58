package io.dimjoin.sql.join;

import static java.util.stream.Collectors.toMap;

import io.dimjoin.spark.CaseClasses;
import io.dimjoin.spark.ScalaValues;
import io.dimjoin.spark.SparkInternals;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * A physical operator that links on Scala 2.12 and 2.13, whose {@code Seq} and {@code IndexedSeq}
 * are different interfaces. Returning 2.13's makes the compiler add a bridge that returns 2.12's; a
 * parameter needs an overload.
 */
abstract class Operator extends SparkPlan {
  private static final long serialVersionUID = 1L;

  // Spark ships whole plans inside closures, but runs operators only on the driver.
  final transient PendingLookup lookup;

  Operator(PendingLookup lookup) {
    this.lookup = lookup;
  }

  /** The constructor's argument before the lookup. */
  abstract Object argument();

  abstract SparkPlan withChild(SparkPlan child);

  @Override
  public abstract Seq<Attribute> output();

  @Override
  public abstract Seq<SparkPlan> children();

  @Override
  public SparkPlan withNewChildrenInternal(scala.collection.IndexedSeq<SparkPlan> children) {
    return withChild(children.iterator().next());
  }

  public TreeNode<?> withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<SparkPlan> children) {
    return withChild(children.iterator().next());
  }

  @Override
  public int productArity() {
    return 2;
  }

  @Override
  public Object productElement(int n) {
    return n == 0 ? argument() : lookup;
  }

  @Override
  public boolean canEqual(Object other) {
    return getClass().isInstance(other);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Operator that
        && canEqual(that)
        && Objects.equals(lookup, that.lookup)
        && argument().equals(that.argument());
  }

  @Override
  public int hashCode() {
    return Objects.hash(argument(), lookup);
  }

  @Override
  public String verboseStringWithOperatorId() {
    return "%s\nArguments: %s\n\n".formatted(formattedNodeName(), argString(Integer.MAX_VALUE));
  }

  /** Shows in the UI what was counted on the driver. */
  final void post(List<SQLMetric> metrics) {
    String execution = sparkContext().getLocalProperty(SQLExecution.EXECUTION_ID_KEY());
    if (execution != null) {
      SparkInternals.call(
          CaseClasses.companion(SQLMetrics.class),
          "postDriverMetricUpdates",
          sparkContext(),
          execution,
          ScalaValues.seq(metrics));
    }
  }

  static scala.collection.immutable.Map<String, SQLMetric> byName(List<SQLMetric> metrics) {
    return ScalaValues.map(
        metrics.stream().collect(toMap(metric -> metric.name().get(), metric -> metric)));
  }
}
