package io.dimjoin.sql;

import io.dimjoin.internal.sql.DimjoinTables;
import io.dimjoin.key.KeyFunctions;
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
    DimjoinTables.extend(spark);
    KeyFunctions.register(spark);
  }
}
