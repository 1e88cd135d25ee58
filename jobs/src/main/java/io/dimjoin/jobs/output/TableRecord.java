package io.dimjoin.jobs.output;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * What makes an output one table.
 *
 * @param fact names the fact table that it is written from
 * @param schema the columns that every new file carries
 */
record TableRecord(String fact, List<String> partitionColumns, StructType schema) {
  TableRecord {
    partitionColumns = List.copyOf(partitionColumns);
  }

  StructType dataColumns() {
    return DataTypes.createStructType(
        Arrays.stream(schema.fields())
            .filter(field -> !partitionColumns.contains(field.name()))
            .toList());
  }
}
