package io.dimjoin.key;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.DimjoinException;
import io.dimjoin.testing.Shared;
import java.math.BigDecimal;
import java.util.HexFormat;
import java.util.List;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class KeyFunctionsTest {
  private static SparkSession spark;

  @BeforeAll
  static void register() {
    spark = Shared.spark().newSession();
    KeyFunctions.register(spark);
    KeyFunctions.register(spark);
  }

  @ParameterizedTest
  @ValueSource(strings = {"CODEGEN_ONLY", "NO_CODEGEN"})
  void agreeWithJavaAndHBaseOnEveryRow(String mode) {
    SparkSession session = Shared.spark().newSession();
    KeyFunctions.register(session);
    session.conf().set("spark.sql.codegen.factoryMode", mode);
    session.conf().set("spark.sql.codegen.wholeStage", mode.equals("CODEGEN_ONLY"));
    session.conf().set("spark.sql.codegen.fallback", false);

    List<Row> rows =
        session
            .range(-100, 100)
            .selectExpr("id", "concat('北京😀', id) as s", "nullif(id, id) as nothing")
            .selectExpr(
                "id",
                "java_hash(s)",
                "phoenix_key(16, nothing, s)",
                "hbase_bytes(id > 0)",
                "hbase_bytes(tinyint(id))",
                "hbase_bytes(smallint(id))",
                "hbase_bytes(int(id))",
                "hbase_bytes(id)",
                "hbase_bytes(float(id))",
                "hbase_bytes(double(id))",
                "hbase_bytes(cast(id as decimal(7,2)))",
                "hbase_bytes(s)",
                "hbase_bytes(binary(s))",
                "substr(phoenix_key(16, s, id), 2)")
            .collectAsList();

    assertThat(rows).hasSize(200);
    for (Row row : rows) {
      long id = row.getLong(0);
      String text = "北京😀" + id;
      byte[] utf8 = text.getBytes(UTF_8);
      Object[] expected = {
        id,
        text.hashCode(),
        null,
        Bytes.toBytes(id > 0),
        new byte[] {(byte) id},
        Bytes.toBytes((short) id),
        Bytes.toBytes((int) id),
        Bytes.toBytes(id),
        Bytes.toBytes((float) id),
        Bytes.toBytes((double) id),
        Bytes.toBytes(BigDecimal.valueOf(id).setScale(2)),
        utf8,
        utf8,
        Bytes.add(utf8, new byte[1], Bytes.toBytes(id ^ Long.MIN_VALUE))
      };
      for (int i = 0; i < expected.length; i++) {
        assertThat(row.get(i)).as("column %d of %d", i, id).isEqualTo(expected[i]);
      }
    }
  }

  /** Each part's bytes are those that phoenix-core 5.1.3's types give. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          0, true, false                            | 01 00
          0, -1Y, 1S, 21, -1L                       | 7F 8001 80000015 7FFFFFFFFFFFFFFF
          0, 1.5F, -1.5F                            | BFC00001 40400000
          0, -1D                                    | 4010000000000000
          0, 12.5BD, -0.001BD, 0BD, 1000BD          | C10D33 00 405B66 00 80 00 C20B
          0, date'2018-03-03'                       | 80000161E9287C00
          0, timestamp'2018-03-03 00:00:00.001002Z' | 80000161E9287C01 000007D0
          0, 'a', '', 'b'                           | 61 00 00 62
          0, 'a', '', ''                            | 61
          0, binary('a '), hbase_bytes(1)           | 6120 00000001
          16L, 'device-42'                          | 0C 6465766963652D3432
          16, ''                                    | ""
          """)
  void buildsPhoenixKeys(String arguments, String hex) {
    assertThat(value("phoenix_key(" + arguments + ")"))
        .isEqualTo(HexFormat.of().parseHex(hex.replace(" ", "")));
  }

  @Test
  void anyNullGivesNull() {
    for (String call :
        List.of(
            "hbase_bytes(null)",
            "hbase_bytes(int(null))",
            "java_hash(null)",
            "java_hash(string(null))",
            "phoenix_key(null, 'a')",
            "phoenix_key(4, 'a', null)",
            "phoenix_key(0, string(null), 1)")) {
      assertThat(value(call)).as(call).isNull();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          java_hash(id)                 | cast(... as string)
          java_hash('a', 'b')           | takes one argument, not 2
          hbase_bytes(date'2018-03-03') | unix_date
          hbase_bytes(array(id))        | of type array<bigint>
          phoenix_key(16)               | each column of its primary key
          phoenix_key('u1', 'u2')       | SALT_BUCKETS
          phoenix_key(257, id)          | not 257
          phoenix_key(-1, id)           | not -1
          phoenix_key(id, id)           | a constant
          phoenix_key(0, array(id))     | the type of its Phoenix column
          """)
  void refusesWrongCallsAtAnalysis(String call, String hint) {
    assertThatThrownBy(() -> spark.range(1).selectExpr(call))
        .isInstanceOf(DimjoinException.class)
        .hasMessageContaining(hint);
  }

  private static Object value(String expression) {
    return spark.sql("select " + expression + " from values (1)").first().get(0);
  }
}
