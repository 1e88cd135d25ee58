package io.dimjoin.internal.hbase;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Reads the definition of a Hive table over HBase. Needs neither Hive nor a Spark session. */
public final class HiveMapping {
  /** The property that holds a mapping. */
  public static final String MAPPING = "hbase.columns.mapping";

  /** Far more than a cell can have, and far less than overflows the stack of Spark's parser. */
  private static final int MAX_NESTING = 50;

  private HiveMapping() {}

  /**
   * The dimension that the table describes. The row key is among its columns, under the name that
   * the schema gives it. Text timestamps are in the JVM's zone.
   *
   * @param schemaDdl the column list, as in {@code row_key string, value map<string,string>}
   * @param mapping the value of {@code hbase.columns.mapping}
   * @param properties the table's SerDe and table properties together
   * @throws DimjoinException if the definition is wrong, or needs a feature that is not supported
   */
  public static Dimension parse(
      String hbaseTable, String schemaDdl, String mapping, Map<String, String> properties) {
    HiveProperties hive = new HiveProperties(properties);
    StructType schema = schema(schemaDdl);
    hive.refuseUnsupported(schema);
    List<HiveMappingEntry> entries = entries(mapping, hive);
    StructField[] fields = schema.fields();
    if (fields.length != entries.size()) {
      throw DimjoinException.invalid(
          "The schema has %d columns, but the mapping has %d entries, counting the row key: %s. They pair up by position."
              .formatted(
                  fields.length,
                  entries.size(),
                  entries.stream().map(HiveMappingEntry::text).toList()));
    }
    DimensionColumn[] columns = new DimensionColumn[fields.length];
    Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    for (int i = 0; i < columns.length; i++) {
      if (!names.add(fields[i].name())) {
        throw DimjoinException.invalid(
            "The schema has two columns named '%s'. Rename one.".formatted(fields[i].name()));
      }
      columns[i] = entries.get(i).column(fields[i]);
      RowDecoder.check(columns[i]);
    }
    return Dimension.of(hbaseTable, columns).withText(hive.text());
  }

  /** Parses a column list, and refuses one that nests without end. */
  public static StructType schema(String ddl) {
    int depth = 0;
    for (int i = 0; i < ddl.length(); i++) {
      char c = ddl.charAt(i);
      depth += c == '<' ? 1 : c == '>' ? -1 : 0;
      if (depth > MAX_NESTING) {
        throw DimjoinException.invalid(
            "The schema nests types more than "
                + MAX_NESTING
                + " deep. Read such a cell as a string.");
      }
    }
    try {
      return StructType.fromDDL(ddl);
    } catch (Exception e) {
      if (!(e instanceof AnalysisException)) {
        throw e;
      }
      throw DimjoinException.invalid(
          "The schema is not a list of columns such as 'row_key string, value map<string,string>': "
              + String.valueOf(e.getMessage()).strip().lines().findFirst().orElse(""));
    }
  }

  private static List<HiveMappingEntry> entries(String mapping, HiveProperties properties) {
    List<HiveMappingEntry> entries = new ArrayList<>();
    if (!mapping.isBlank()) {
      for (String entry : mapping.trim().split(",")) {
        entries.add(new HiveMappingEntry(entry.trim(), properties));
      }
    }
    long keys = entries.stream().filter(HiveMappingEntry::isRowKey).count();
    if (keys == entries.size()) {
      throw DimjoinException.invalid(
          "The mapping '%s' names no cell. Write one such as ':key,v:'.".formatted(mapping));
    }
    if (keys > 1) {
      throw DimjoinException.invalid("The mapping has :key more than once. Keep one.");
    }
    if (keys == 0) {
      entries.add(0, new HiveMappingEntry(":key", properties));
    }
    return entries;
  }
}
