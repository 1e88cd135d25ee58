package io.dimjoin.spark;

import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.Parameter;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Builds Catalyst's case classes, whose constructors differ between releases. Not for users. */
public final class CaseClasses {
  private CaseClasses() {}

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

  /** A call with named and default arguments: Spark's case classes gain fields as it goes. */
  public static Object callNamed(Object target, String method, Map<String, Object> arguments) {
    Parameter[] parameters =
        Arrays.stream(target.getClass().getMethods())
            .filter(candidate -> candidate.getName().equals(method) && !candidate.isBridge())
            .max(Comparator.comparingInt(Method::getParameterCount))
            .orElseThrow()
            .getParameters();
    List<String> names = Arrays.stream(parameters).map(Parameter::getName).toList();
    if (!names.containsAll(arguments.keySet())) {
      throw new LinkageError("This version of Spark has no " + method + arguments.keySet());
    }
    Object[] values = new Object[names.size()];
    for (int i = 0; i < values.length; i++) {
      Object given = arguments.get(names.get(i));
      values[i] =
          given != null ? given : SparkInternals.call(target, method + "$default$" + (i + 1));
    }
    return SparkInternals.call(target, method, values);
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
