package io.dimjoin.jobs.warehouse;

import io.dimjoin.spark.SparkInternals;
import java.lang.reflect.Method;
import java.lang.reflect.Parameter;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import scala.collection.immutable.Map$;
import scala.collection.immutable.Nil$;

/** Builds the arguments of Spark's catalog in ways that link on every Spark and Scala version. */
final class ScalaValues {
  private ScalaValues() {}

  static Object seq(List<?> items) {
    Object list = Nil$.MODULE$;
    for (int i = items.size() - 1; i >= 0; i--) {
      list = SparkInternals.call(list, "$colon$colon", items.get(i));
    }
    return list;
  }

  static Object map(Map<String, String> entries) {
    Object map = Map$.MODULE$.empty();
    for (Map.Entry<String, String> entry : entries.entrySet()) {
      map = SparkInternals.call(map, "updated", entry.getKey(), entry.getValue());
    }
    return map;
  }

  /** A call with named and default arguments: Spark's case classes gain fields as it goes. */
  static Object callNamed(Object target, String method, Map<String, Object> arguments) {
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
}
