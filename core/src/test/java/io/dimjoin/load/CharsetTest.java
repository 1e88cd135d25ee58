package io.dimjoin.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.TextFormat;
import io.dimjoin.sql.DimjoinExtensions;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.nio.charset.Charset;
import java.time.ZoneOffset;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** In GBK, 北京 is B1 B1 BE A9, and 億 is 83 7C, whose second byte is also a |. */
class CharsetTest {
  private static final String BEIJING = "\\xB1\\xB1\\xBE\\xA9";
  private static String table;

  @BeforeAll
  static void fill() {
    table =
        TextRows.table(
            BEIJING + " city=%1$s %1$s=entry list=\\x83|".formatted(BEIJING) + "|a",
            "? city=wrong",
            "a city=Xian",
            "cut city=\\xB1");
  }

  @Test
  void sqlReadsCellsAndKeysInTheCharset() {
    SparkSession spark = Shared.spark().newSession();
    DimjoinExtensions.enable(spark);
    spark
        .read()
        .format("dimjoin")
        .option("hbase.quorum", Shared.hbase().quorum())
        .option("table", table)
        .option("columns", "city = v:city")
        .option("charset", "gbk")
        .load()
        .createOrReplaceTempView("d");
    assertThat(TextRows.lines(spark.sql("select * from d where row_key in ('北京', '😀')")))
        .containsExactly("北京|北京");
    assertThat(TextRows.lines(spark.sql("select row_key from d where row_key > '一'")))
        .containsExactly("北京");
    assertThat(
            TextRows.lines(
                spark.sql(
                    "select id, city from (select explode(array('北京', '😀')) id) left join d on id = row_key")))
        .containsExactly("北京|北京", "😀|null");
  }

  @Test
  void javaReadsCellsAndKeysInTheCharset() {
    Dimension gbk =
        Dimension.of(table, DimensionColumn.of("city", "v:city"))
            .withText(TextFormat.standard(ZoneOffset.UTC).withCharset(Charset.forName("GBK")));
    try (DimensionLoader loader = Tables.loader();
        LoadedDimension rows = loader.load(gbk, List.of("北京", "😀", "?", "cut"))) {
      DimensionMap map = rows.broadcast().value();
      assertThat(map.get("北京").getString("city")).isEqualTo("北京");
      assertThat(map.get("😀")).isNull();
      assertThatThrownBy(() -> map.get("cut")).hasMessageContaining("valid GBK");
    }
  }

  @Test
  void binaryNeedsItsEncoding() {
    DimensionColumn undeclared = DimensionColumn.of("c", "v:city").withType(DataTypes.BinaryType);
    try (DimensionLoader loader = Tables.loader()) {
      assertThatThrownBy(() -> loader.load(Dimension.of(table, undeclared), List.of("a")))
          .hasMessageContaining("needs an encoding");
    }
  }
}
