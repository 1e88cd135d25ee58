package io.dimjoin.key;

import io.dimjoin.spark.CaseClasses;
import io.dimjoin.spark.ScalaValues;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke;
import org.apache.spark.sql.types.DataType;

/**
 * Builds calls of {@link KeyBytes} that Spark compiles into its generated code. By the defaults of
 * {@code StaticInvoke} they are deterministic, and null for a null argument.
 */
final class StaticCalls {
  private StaticCalls() {}

  static Expression call(String method, DataType result, Expression... arguments) {
    return CaseClasses.make(
        StaticInvoke.class, KeyBytes.class, result, method, ScalaValues.seq(List.of(arguments)));
  }
}
