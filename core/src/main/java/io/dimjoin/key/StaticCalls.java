package io.dimjoin.key;

import io.dimjoin.spark.SparkInternals;
import java.lang.reflect.Constructor;
import java.util.Arrays;
import java.util.Comparator;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke$;
import org.apache.spark.sql.types.DataType;
import scala.collection.immutable.$colon$colon;
import scala.collection.immutable.List;
import scala.collection.immutable.List$;

/**
 * Builds calls of {@link KeyBytes} that Spark compiles into its generated code. The constructor of
 * {@code StaticInvoke} differs between Spark's releases, but starts with the same four parameters
 * and has defaults for the others: deterministic, and null for a null argument.
 */
final class StaticCalls {
  private StaticCalls() {}

  static Expression call(String method, DataType result, Expression... arguments) {
    List<Expression> list = List$.MODULE$.empty();
    for (int i = arguments.length - 1; i >= 0; i--) {
      list = new $colon$colon<>(arguments[i], list);
    }
    Constructor<?> constructor =
        Arrays.stream(StaticInvoke.class.getConstructors())
            .max(Comparator.comparingInt(Constructor::getParameterCount))
            .orElseThrow();
    Object[] given = {KeyBytes.class, result, method, list};
    Object[] all = Arrays.copyOf(given, constructor.getParameterCount());
    for (int i = given.length; i < all.length; i++) {
      all[i] = SparkInternals.call(StaticInvoke$.MODULE$, "apply$default$" + (i + 1));
    }
    try {
      return (Expression) constructor.newInstance(all);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This version of Spark has no usable StaticInvoke", e);
    }
  }
}
