package io.dimjoin.sql;

import io.dimjoin.key.KeyFunctions;
import io.dimjoin.spark.ScalaValues;
import io.dimjoin.spark.SparkInternals;
import io.dimjoin.sql.join.LookupRule;
import io.dimjoin.sql.join.LookupStrategy;
import java.util.List;
import org.apache.spark.sql.ExperimentalMethods;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import scala.runtime.BoxedUnit;

/**
 * Makes joins on an HBase table's row key read only the rows that they need, lets queries name
 * Hive's tables over HBase, and adds the key functions. Name this class in {@code
 * spark.sql.extensions}, or call {@link #enable} on a running session.
 */
public final class DimjoinExtensions implements SparkSessionExtensionsProvider {
  private static final String SESSION_CATALOG = "spark.sql.catalog.spark_catalog";

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    // No extension point lies after both pushdown and the turning of subqueries into joins. The
    // session's own list of optimizations does, so this hook serves only to reach the session.
    extensions.injectCheckRule(
        spark -> {
          enable(spark);
          return plan -> BoxedUnit.UNIT;
        });
    return BoxedUnit.UNIT;
  }

  /** Calling it again changes nothing. */
  public static void enable(SparkSession spark) {
    ExperimentalMethods methods = spark.sessionState().experimentalMethods();
    synchronized (methods) {
      append(methods, "extraOptimizations", new LookupRule());
      append(methods, "extraStrategies", new LookupStrategy());
    }
    KeyFunctions.register(spark);
    if (!spark.sessionState().conf().contains(SESSION_CATALOG)) {
      spark.conf().set(SESSION_CATALOG, DimjoinCatalog.class.getName());
    }
  }

  private static void append(ExperimentalMethods methods, String list, Object item) {
    List<Object> items = SparkInternals.list(Object.class, methods, list);
    if (items.stream().noneMatch(item.getClass()::isInstance)) {
      items.add(item);
      SparkInternals.call(methods, list + "_$eq", ScalaValues.seq(items));
    }
  }
}
