package io.dimjoin.sql.join;

import io.dimjoin.spark.ScalaValues;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import scala.collection.immutable.Seq;

/**
 * Sits on the left join of some rows, whose last column is a row key, to a lookup's {@link
 * AnswerRows}. The optimizer moves nothing past a node that it does not know, and prunes no column
 * that it refers to, so that layout holds however often the plan is optimized.
 *
 * <p>{@link Operator} says why some methods come in pairs.
 */
public final class LookupJoin extends LogicalPlan {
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
    return ScalaValues.seq(Trees.output(child));
  }

  @Override
  public AttributeSet references() {
    return child.outputSet();
  }

  @Override
  public Seq<LogicalPlan> children() {
    return ScalaValues.seq(List.of(child));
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
