package io.dimjoin.jobs.expression;

import io.dimjoin.DimjoinException;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.catalyst.parser.DataTypeParser;
import org.apache.spark.sql.types.DataType;

/** Spark SQL's names for types. */
public final class SqlTypes {
  private SqlTypes() {}

  /** Throws a {@link DimjoinException} for text that names no type. */
  public static DataType parse(String text) {
    try {
      return DataTypeParser.parseDataType(text);
    } catch (Exception e) {
      if (!(e instanceof SparkThrowable)) {
        throw e;
      }
      throw DimjoinException.invalid(
          Mistakes.quote(text)
              + " is not a type. Write one of Spark SQL's, such as string, bigint, \"decimal(10,2)\""
              + " or \"map<string,int>\".");
    }
  }
}
