package io.dimjoin.internal.sql;

import io.dimjoin.internal.SparkInternals;
import java.util.Map;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.sources.RelationProvider;
import org.apache.spark.sql.sources.SchemaRelationProvider;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** {@code format("dimjoin")} and {@code USING dimjoin}: an HBase table, read only. */
public final class DimjoinSource
    implements TableProvider, DataSourceRegister, RelationProvider, SchemaRelationProvider {
  private static final String NAME = "dimjoin";

  static boolean isNamed(String provider) {
    return provider.equalsIgnoreCase(NAME) || provider.equals(DimjoinSource.class.getName());
  }

  @Override
  public String shortName() {
    return NAME;
  }

  @Override
  public boolean supportsExternalMetadata() {
    return true;
  }

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return OptionsTable.of(options.asCaseSensitiveMap(), new StructType()).schema();
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> options) {
    return OptionsTable.of(options, schema);
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context, scala.collection.immutable.Map<String, String> options) {
    return createRelation(context, options, new StructType());
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context,
      scala.collection.immutable.Map<String, String> options,
      StructType schema) {
    return new CatalogRelation(context, OptionsTable.of(SparkInternals.toJava(options), schema));
  }
}
