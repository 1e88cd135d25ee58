package io.dimjoin.internal.sql;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.util.CharVarcharUtils;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * A table defined by options. The session's settings are added for each query: while a table is
 * being defined, Spark does not tell which session that is for.
 *
 * @param filters to narrow the scan by; the caller checks them again
 */
record OptionsTable(Dimension definition, Map<String, String> options, List<Predicate> filters)
    implements SupportsRead {

  /**
   * @param schema empty if none was given
   */
  static OptionsTable of(Map<String, String> options, StructType schema) {
    Dimension definition = new TableOptions(SparkSession.active(), options).definition(schema);
    OptionsTable table = new OptionsTable(definition, Map.copyOf(options), List.of());
    StructType defined = table.schema();
    if (!schema.isEmpty()
        && !DataType.equalsIgnoreCaseAndNullability(
            defined, CharVarcharUtils.replaceCharVarcharWithString(schema))) {
      throw DimjoinException.invalid(
          "The schema (%s) is not what the options define (%s). Leave the schema out."
              .formatted(schema.toDDL(), defined.toDDL()));
    }
    return table;
  }

  OptionsTable where(List<Predicate> filters) {
    return new OptionsTable(definition, options, filters);
  }

  private HBaseTable inSession() {
    return new TableOptions(SparkSession.active(), options).table(definition);
  }

  @Override
  public String name() {
    return definition.table();
  }

  @Override
  @SuppressWarnings("deprecation")
  public StructType schema() {
    return inSession().schema();
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ);
  }

  @Override
  public ScanBuilder newScanBuilder(CaseInsensitiveStringMap unused) {
    ScanBuilder builder = inSession().newScanBuilder(unused);
    ((SupportsPushDownV2Filters) builder).pushPredicates(filters.toArray(Predicate[]::new));
    return builder;
  }

  /** Leaves out the options, which may hold secrets. */
  @Override
  public String toString() {
    return name();
  }
}
