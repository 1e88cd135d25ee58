package io.dimjoin.sql.join;

import io.dimjoin.spark.ScalaValues;
import io.dimjoin.spark.SparkInternals;
import io.dimjoin.sql.scan.HBaseScan;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.collection.immutable.Seq;

/**
 * Runs the broadcast join beneath it where the rows found proved small enough, and else joins the
 * same two sides by a shuffle. It promises its parent no partitioning or order, so either will do.
 */
public final class LookupJoinExec extends Operator {
  private static final long serialVersionUID = 1L;

  private final SparkPlan child;
  private final SQLMetric late = SQLMetrics.createMetric(sparkContext(), "keys read late");
  private final SQLMetric broadcast = size("size broadcast");
  private final SQLMetric shuffled = size("size shuffled");

  /** Public because Catalyst copies nodes by reflection. */
  public LookupJoinExec(SparkPlan child, PendingLookup lookup) {
    super(lookup);
    this.child = child;
  }

  private SQLMetric size(String name) {
    return SQLMetrics.createSizeMetric(sparkContext(), name, -1);
  }

  @Override
  public RDD<InternalRow> doExecute() {
    PendingLookup.Done done = lookup.run();
    SQLMetric size = done.fits() ? broadcast : shuffled;
    size.set(done.bytes());
    post(List.of(size));
    SparkPlan top = child instanceof WholeStageCodegenExec stage ? stage.child() : child;
    RDD<InternalRow> pairs =
        !done.fits() && top instanceof BroadcastHashJoinExec join
            ? shuffle(join.left(), done)
            : child.execute();
    HBaseScan scan = lookup.scan();
    int answer = child.schema().size() - lookup.readSchema().size();
    double rate = done.source().rateOfEach(sparkContext().defaultParallelism(), sparkContext());
    JoinedRows checked =
        new JoinedRows(
            done.source(), scan.selection(), scan.keys(), child.schema(), answer, rate, late);
    return pairs.toJavaRDD().mapPartitions(checked::complete).rdd();
  }

  private RDD<InternalRow> shuffle(SparkPlan left, PendingLookup.Done done) {
    log()
        .warn(
            "The rows found in table '{}' take {} bytes, too many to broadcast, so their join shuffles.",
            done.source().dimension().table(),
            done.bytes());
    Dataset<Row> facts = numbered("l", left.execute().toJavaRDD(), left.schema());
    Dataset<Row> answers = numbered("r", done.rows(), lookup.readSchema());
    Column sameKey =
        facts.col("l" + (left.schema().size() - 1)).equalTo(answers.col("r" + AnswerRows.KEY));
    return facts.join(answers.hint("merge"), sameKey, "left").queryExecution().toRdd();
  }

  private Dataset<Row> numbered(String prefix, JavaRDD<InternalRow> rows, StructType schema) {
    StructType numbered = new StructType();
    for (StructField field : schema.fields()) {
      numbered = numbered.add(prefix + numbered.size(), field.dataType());
    }
    return SparkInternals.dataset(lookup.spark(), rows, numbered);
  }

  @Override
  public scala.collection.immutable.Map<String, SQLMetric> metrics() {
    return byName(List.of(broadcast, shuffled, late));
  }

  @Override
  public String argString(int maxFields) {
    return lookup.scan().selection().dimension().table();
  }

  @Override
  public Seq<Attribute> output() {
    return ScalaValues.seq(Trees.output(child));
  }

  @Override
  public Seq<SparkPlan> children() {
    return ScalaValues.seq(List.of(child));
  }

  @Override
  Object argument() {
    return child;
  }

  @Override
  SparkPlan withChild(SparkPlan other) {
    return new LookupJoinExec(other, lookup);
  }
}
