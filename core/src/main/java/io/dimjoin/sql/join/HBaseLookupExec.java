package io.dimjoin.sql.join;

import io.dimjoin.spark.ScalaValues;
import io.dimjoin.spark.SparkInternals;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import scala.collection.immutable.Seq;

/** The right side of a lookup join, which Spark broadcasts. */
public final class HBaseLookupExec extends Operator {
  private static final long serialVersionUID = 1L;

  private final Seq<Attribute> output;
  private final SQLMetric asked = SQLMetrics.createMetric(sparkContext(), "keys asked for");
  private final SQLMetric found = SQLMetrics.createMetric(sparkContext(), "keys found");

  /** Public because Catalyst copies nodes by reflection, with a {@code Seq} of either Scala's. */
  public HBaseLookupExec(scala.collection.Seq<Attribute> output, PendingLookup lookup) {
    super(lookup);
    this.output = ScalaValues.seq(SparkInternals.list(Attribute.class, output, "toList"));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    PendingLookup.Done done = lookup.run();
    asked.set(done.stats().keys());
    found.set(done.stats().rows());
    post(List.of(asked, found));
    if (done.fits()) {
      return done.rows().rdd();
    }
    // Adaptive execution would remove a join to no rows, which is needed to find its left side.
    InternalRow placeholder = new AnswerRows(lookup.scan().selection()).miss(new byte[0]);
    return JavaSparkContext.fromSparkContext(sparkContext())
        .parallelize(new ArrayList<>(List.of(placeholder)), 1)
        .rdd();
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return byName(List.of(asked, found));
  }

  @Override
  public String argString(int maxFields) {
    return lookup.description();
  }

  @Override
  public Seq<Attribute> output() {
    return output;
  }

  @Override
  public AttributeSet producedAttributes() {
    return outputSet();
  }

  @Override
  public Seq<SparkPlan> children() {
    return ScalaValues.seq(List.of());
  }

  @Override
  Object argument() {
    return output;
  }

  @Override
  SparkPlan withChild(SparkPlan child) {
    throw new IllegalStateException("A lookup has no child");
  }
}
