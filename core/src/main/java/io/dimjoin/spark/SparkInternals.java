package io.dimjoin.spark;

import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution$;
import org.apache.spark.sql.types.StructType;
import scala.Function0;
import scala.Option;

/**
 * The calls whose descriptors differ between Spark 3.5 on Scala 2.12 and Spark 4 on Scala 2.13,
 * bound by name so that one jar links on both. Not for users.
 */
public final class SparkInternals {
  private SparkInternals() {}

  /** A Dataset over rows that are already in Spark's own format. */
  @SuppressWarnings("unchecked")
  public static Dataset<Row> dataset(
      SparkSession spark, JavaRDD<InternalRow> rows, StructType schema) {
    return (Dataset<Row>) call(spark, "internalCreateDataFrame", rows.rdd(), schema, false);
  }

  /**
   * Runs an action on a Dataset's rows in Spark's own format, as one named query: its tasks see the
   * session's settings, and the UI shows its plan. Each row is valid until the next is asked for.
   */
  @SuppressWarnings("unchecked")
  public static <T> T execute(
      Dataset<Row> dataset, String name, Function<JavaRDD<InternalRow>, T> action) {
    QueryExecution query = dataset.queryExecution();
    Function0<T> body = () -> action.apply(query.toRdd().toJavaRDD());
    return (T) call(SQLExecution$.MODULE$, "withNewExecutionId", query, Option.apply(name), body);
  }

  /** A session with the same settings, views and functions, whose changes stay its own. */
  public static SparkSession copy(SparkSession spark) {
    return (SparkSession) call(spark, "cloneSession");
  }

  /** Calls a method that returns a Scala {@code Seq}. */
  public static <T> List<T> list(Class<T> element, Object target, String method, Object... args) {
    List<T> list = new ArrayList<>();
    scala.collection.Iterator<?> items =
        ((scala.collection.Iterable<?>) call(target, method, args)).iterator();
    while (items.hasNext()) {
      list.add(element.cast(items.next()));
    }
    return list;
  }

  /** Calls a public method by name, letting its own exceptions through. */
  public static Object call(Object target, String method, Object... args) {
    try {
      return MethodUtils.invokeMethod(target, method, args);
    } catch (InvocationTargetException e) {
      return ExceptionUtils.rethrow(e.getCause());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This version of Spark has no usable " + method, e);
    }
  }
}
