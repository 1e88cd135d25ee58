package io.dimjoin.spark;

import java.lang.reflect.Constructor;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.collection.immutable.$colon$colon;
import scala.collection.immutable.List$;
import scala.collection.immutable.Seq;

/** Builds Catalyst's case classes, whose constructors differ between releases. Not for users. */
public final class CaseClasses {
  private CaseClasses() {}

  /** A {@code Seq} that both Scala 2.12 and 2.13 take for one. */
  public static <T> Seq<T> seq(List<? extends T> items) {
    scala.collection.immutable.List<T> list = List$.MODULE$.empty();
    for (int i = items.size() - 1; i >= 0; i--) {
      list = new $colon$colon<>(items.get(i), list);
    }
    return list;
  }

  /** Calls the main constructor. Later releases add parameters at its end, with defaults. */
  public static <T> T make(Class<T> type, Object... first) {
    Constructor<?> constructor =
        Arrays.stream(type.getConstructors())
            .max(Comparator.comparingInt(Constructor::getParameterCount))
            .orElseThrow();
    Object[] all = Arrays.copyOf(first, constructor.getParameterCount());
    try {
      for (int i = first.length; i < all.length; i++) {
        all[i] = SparkInternals.call(companion(type), "apply$default$" + (i + 1));
      }
      return type.cast(constructor.newInstance(all));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This version of Spark has no usable " + type.getSimpleName(), e);
    }
  }

  /** The Scala object of the same name. */
  public static Object companion(Class<?> type) {
    try {
      return Class.forName(type.getName() + "$").getField("MODULE$").get(null);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This version of Spark has no object " + type.getSimpleName(), e);
    }
  }

  /** The Dataset of a logical plan. */
  @SuppressWarnings("unchecked")
  public static Dataset<Row> dataset(SparkSession spark, LogicalPlan plan) {
    Object datasets = companion(spark.emptyDataFrame().getClass());
    return (Dataset<Row>) SparkInternals.call(datasets, "ofRows", spark, plan);
  }
}
