package io.dimjoin.internal;

import org.apache.spark.sql.Column;
import org.apache.spark.sql.functions;

/** Keeps a user's names as text where Spark reads SQL. */
public final class SqlNames {
  private SqlNames() {}

  /** In back quotes, which SQL reads as one name whatever it holds. */
  public static String quote(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  /** The column of exactly this name, dots and back quotes included. */
  public static Column column(String name) {
    return functions.col(quote(name));
  }
}
