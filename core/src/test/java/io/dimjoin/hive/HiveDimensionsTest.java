package io.dimjoin.hive;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.DimjoinException.Kind;
import io.dimjoin.Encoding;
import io.dimjoin.testing.HiveOnHBase;
import io.dimjoin.testing.Shared;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.junit.jupiter.api.Test;

class HiveDimensionsTest {
  private static final String DATABASE = "hive_dimensions";
  private static final String SCHEMA = "row_key string, value map<string,string>";

  private final SparkSession spark = Shared.spark();

  @Test
  void readsADefinitionWithoutTheStorageHandler() {
    assertThatThrownBy(() -> Class.forName("org.apache.hadoop.hive.hbase.HBaseStorageHandler"))
        .isInstanceOf(ClassNotFoundException.class);
    HiveOnHBase.create(
        spark,
        DATABASE,
        "typed",
        "id struct<app:int,uid:string>, `order` bigint, code varchar(3), value map<string,string>",
        Map.of(
            "hbase.columns.mapping", ":key,v:n,v:c#s,v:",
            "hbase.table.name", "overruled",
            "colelction.delim", "_"),
        Map.of("hbase.table.name", "ns:Devices", "hbase.table.default.storage.type", "binary"));

    Dimension dimension = HiveDimensions.read(spark, "Hive_Dimensions", "TYPED");

    assertThat(dimension.table()).isEqualTo("ns:Devices");
    assertThat(dimension.text().itemSeparator()).isEqualTo((byte) '_');
    assertThat(dimension.columns())
        .containsExactly(
            column("id", ":key", "struct<app:int,uid:string>"),
            column("order", "v:n", "bigint").withEncoding(Encoding.BINARY),
            column("code", "v:c", "varchar(3)"),
            DimensionColumn.of("value", "v:"));
  }

  @Test
  void namesTheHBaseTableAsHiveDoes() {
    HiveOnHBase.create(spark, DATABASE, "unnamed", SCHEMA, ":key,v:", Map.of());
    HiveOnHBase.create(spark, "default", "hive_dimensions_plain", SCHEMA, "v:", Map.of());
    Map<String, String> serde = Map.of("hbase.columns.mapping", "v:", "hbase.table.name", "dim");
    HiveOnHBase.create(spark, DATABASE, "in_serde", SCHEMA, serde, Map.of());

    assertThat(HiveDimensions.read(spark, DATABASE, "unnamed").table())
        .isEqualTo("hive_dimensions.unnamed");
    assertThat(HiveDimensions.read(spark, "default", "hive_dimensions_plain").table())
        .isEqualTo("hive_dimensions_plain");
    assertThat(HiveDimensions.read(spark, DATABASE, "in_serde").table()).isEqualTo("dim");
  }

  @Test
  void aMissingTableOrDatabaseIsMissingInput() {
    assertRefused("default", "hive_dimensions_none", Kind.INPUT_MISSING, "is not in the metastore");
    assertRefused("hive_dimensions_none", "t", Kind.INPUT_MISSING, "is not in the metastore");
  }

  @Test
  void refusesATableThatIsNotOnHBase() {
    spark.sql("create table default.hive_dimensions_files (id int) using parquet");
    assertRefused("default", "hive_dimensions_files", Kind.INVALID, "is not stored in HBase");
  }

  @Test
  void refusesACustomKeyFactoryByName() {
    Map<String, String> factory = Map.of("hbase.composite.key.factory", "com.example.Keys");
    HiveOnHBase.create(spark, DATABASE, "custom", SCHEMA, ":key,v:", factory);
    assertRefused(DATABASE, "custom", Kind.INVALID, "hbase.composite.key.factory");
  }

  private void assertRefused(String database, String table, Kind kind, String message) {
    assertThatThrownBy(() -> HiveDimensions.read(spark, database, table))
        .isInstanceOfSatisfying(DimjoinException.class, e -> assertThat(e.kind()).isEqualTo(kind))
        .hasMessageContainingAll(database + "." + table, message);
  }

  private static DimensionColumn column(String name, String cell, String type) {
    return DimensionColumn.of(name, cell).withType(DataType.fromDDL(type));
  }
}
