package io.dimjoin.internal.hbase;

import io.dimjoin.DimjoinException;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.VarcharType;

/** The types that hold one value. Every encoding has each of them. */
enum ScalarType {
  BOOLEAN,
  TINYINT,
  SMALLINT,
  INT,
  BIGINT,
  FLOAT,
  DOUBLE,
  DECIMAL,
  STRING,
  BINARY,
  DATE,
  TIMESTAMP;

  static ScalarType of(DataType type) {
    if (type instanceof DecimalType) {
      return DECIMAL;
    }
    if (type instanceof CharType || type instanceof VarcharType) {
      return STRING;
    }
    for (ScalarType scalar : values()) {
      if (scalar.name().equalsIgnoreCase(type.catalogString())) {
        return scalar;
      }
    }
    throw DimjoinException.invalid(
        type.catalogString()
            + " cannot be read here. Use boolean, tinyint, smallint, int, bigint, float, double,"
            + " decimal(p,s), string, char(n), varchar(n), binary, date or timestamp.");
  }
}
