package io.dimjoin.jobs.expression;

import io.dimjoin.DimjoinException;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.catalyst.parser.DataTypeAstBuilder;
import org.apache.spark.sql.catalyst.parser.DataTypeParser;
import org.apache.spark.sql.catalyst.parser.SqlBaseParser;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/** Spark SQL's names for types. */
public final class SqlTypes {
  private SqlTypes() {}

  /** Throws a {@link DimjoinException} for text that names no type. */
  public static DataType parse(String text) {
    // Spark's settings and logging take a second to load. Its tree builder needs them only for
    // this type, and its whole parser is needed only to take back quotes off a struct's names.
    if (text.equalsIgnoreCase("timestamp")) {
      return DataTypes.TimestampType;
    }
    try {
      return text.contains("`")
          ? DataTypeParser.parseDataType(text)
          : new DataTypeAstBuilder()
              .visitSingleDataType(new SqlText(text).parse(SqlBaseParser::singleDataType));
    } catch (Exception e) {
      if (!(e instanceof SparkThrowable || e instanceof DimjoinException)) {
        throw e;
      }
      throw DimjoinException.invalid(
          Mistakes.quote(text)
              + " is not a type. Write one of Spark SQL's, such as string, bigint, \"decimal(10,2)\""
              + " or \"map<string,int>\".");
    }
  }
}
