package io.dimjoin.jobs.parquet;

import java.util.Arrays;
import java.util.function.Predicate;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructType;

/** Looks through nested types. */
final class Leaves {
  private Leaves() {}

  static boolean any(DataType type, Predicate<DataType> test) {
    if (type instanceof StructType struct) {
      return Arrays.stream(struct.fields()).anyMatch(field -> any(field.dataType(), test));
    }
    if (type instanceof MapType map) {
      return any(map.keyType(), test) || any(map.valueType(), test);
    }
    return type instanceof ArrayType array ? any(array.elementType(), test) : test.test(type);
  }
}
