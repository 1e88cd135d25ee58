package io.dimjoin.internal.hbase;

import static io.dimjoin.internal.hbase.Rows.bad;
import static io.dimjoin.internal.hbase.Rows.cell;
import static io.dimjoin.internal.hbase.Rows.result;
import static io.dimjoin.internal.hbase.Rows.row;
import static io.dimjoin.internal.hbase.Rows.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.ByteString;
import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.Encoding;
import io.dimjoin.TextFormat;
import io.dimjoin.internal.source.RowLayout;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.types.DataType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class RowDecoderTest {
  private static final TextFormat SHANGHAI = TextFormat.standard(ZoneId.of("Asia/Shanghai"));

  @Test
  void decodesSelectedColumnsInTheirOrderAndMarksAbsentOnes() {
    RowDecoder decoder =
        decoder(
            column("z", "w:z", "int"),
            column("none", "v:ab", "string"),
            column("tags", "v:a.*", "map<string,string>"),
            column("a", "v:a", "string"),
            column("empty", "x:", "map<string,int>"),
            column("binary", "v:\\x80\\x0B", "string"),
            column("key", ":key", "string"));

    InternalRow row =
        decoder.decode(row("u:a", "0", "v:a", "1", "v:ac", "2", "v:\\x80\\x0B", "北京", "w:z", "3"));

    assertThat(values(row)).hasToString("[3, null, {a=1, ac=2}, 1, {}, 北京, r1]");
    assertThat(row.getBinary(RowLayout.KEY)).asString().isEqualTo("r1");
    assertThat(BitSet.valueOf(row.getBinary(RowLayout.ABSENT))).hasToString("{1, 4}");
    assertThat(row.isNullAt(RowLayout.BAD)).isTrue();
  }

  @Test
  void aBadCellNamesEverythingAndLeavesTheNextRowAlone() {
    RowDecoder decoder = decoder(column("score", "v:s", "bigint").withEncoding(Encoding.BINARY));

    InternalRow row = decoder.decode(row("v:s", "113"));
    assertThat(values(row)).hasToString("[null]");
    assertThat(row.isNullAt(RowLayout.ABSENT)).isTrue();
    assertThat(bad(row))
        .containsExactly(
            "Table dim, row 'r1', column score: cell v:s holds '113', which cannot be read as binary bigint (expected 8 bytes, found 3).");

    assertThat(bad(decoder.decode(row("v:s", "20180303")))).isEmpty();
    assertThat(bad(decoder.decode(row("v:s", "x".repeat(100_000)))).get(0))
        .contains("... (100000 bytes)")
        .hasSizeLessThan(250);
  }

  @Test
  void aBadCellInAFamilySpoilsOnlyItsEntry() {
    InternalRow row =
        decoder(column("m", "v:", "map<int,int>"))
            .decode(row("v:01", "5", "v:1", "6", "v:2", "x", "v:3", "7", "v:4", "", "v:k", "8"));

    assertThat(values(row)).hasToString("[{1=null, 2=null, 3=7}]");
    assertThat(bad(row))
        .satisfiesExactly(
            message -> assertThat(message).contains("qualifier of cell v:1", "each map key once"),
            message -> assertThat(message).contains("cell v:2 holds 'x'"),
            message -> assertThat(message).contains("qualifier of cell v:k", "text int key"));
  }

  @Test
  void anEntryIsWhatTheWholeMapHolds() {
    DimensionColumn lists = column("lists", "v:", "map<string,array<string>>");
    DimensionColumn texts = column("texts", "v:", "map<string,string>");
    InternalRow row =
        decoder(
                lists,
                lists.entry("a", TextFormat.standard(ZoneOffset.UTC)).orElseThrow(),
                texts.entry("empty", TextFormat.standard(ZoneOffset.UTC)).orElseThrow(),
                texts.entry("none", TextFormat.standard(ZoneOffset.UTC)).orElseThrow())
            .decode(row("v:a", "x\\x04y", "v:empty", ""));

    assertThat(values(row)).hasToString("[{a=[x, y]}, [x, y], null, null]");
    assertThat(BitSet.valueOf(row.getBinary(RowLayout.ABSENT))).hasToString("{3}");
  }

  @Test
  void takesTheNewestVersionAndTheNewestDeclaredCell() {
    DimensionColumn millis = column("millis", ":timestamp", "bigint");
    DimensionColumn time = column("time", ":timestamp", "timestamp");
    DimensionColumn a = column("a", "v:a", "string");
    DimensionColumn tags = column("tags", "v:t.*", "map<string,string>");
    DimensionColumn unselected = column("b", "w:b", "string");
    RowDecoder decoder =
        new RowDecoder(
            Dimension.of("dim", unselected, millis, time, tags, a), List.of(millis, time, a, tags));
    Result result =
        result(
            cell("r", "v:a", 2, "new"),
            cell("r", "v:a", 1, "old"),
            cell("r", "v:other", 9, "x"),
            cell("r", "v:t1", 4, "new"),
            cell("r", "v:t1", 3, "old"),
            cell("r", "w:b", 5, "x"),
            cell("r", "x:b", 9, "x"));

    assertThat(values(decoder.decode(result))).hasToString("[5, 5000, new, {t1=new}]");
    assertThat(values(decoder.decode(row("x:b", "x")))).hasToString("[null, null, null, {}]");
    assertThat(bad(decoder.decode(result(cell("r", "v:a", Long.MAX_VALUE - 1, "x")))))
        .singleElement()
        .asString()
        .contains("column time: the time 9223372036854775806 of cell v:a");
  }

  @Test
  void decodesRowKeysOfAnyType() {
    RowDecoder decoder =
        decoder(
            column("parts", ":key", "struct<app:int,uid:string,more:string>"),
            column("number", ":key", "int").withEncoding(Encoding.BINARY),
            column("text", ":key", "int"));

    InternalRow row = decoder.decode(result(cell("7\\x02u1", "v:a", 1, "x")));

    assertThat(values(row)).hasToString("[[7, u1, null], 922907953, null]");
    assertThat(bad(row)).singleElement().asString().contains("column text: the row key cannot");
  }

  @Test
  void theNullMarkerIsConfigurable() {
    DimensionColumn[] columns = {column("a", "v:a", "string"), column("b", "v:b", "string")};
    Dimension dimension =
        Dimension.of("dim", columns).withText(SHANGHAI.withNullMarker(ByteString.utf8("null")));
    Result result = row("v:a", "null", "v:b", "\\N");

    assertThat(values(new RowDecoder(dimension, List.of(columns)).decode(result)).toArray())
        .containsExactly(null, "\\N");
    assertThat(values(decoder(columns).decode(result)).toArray()).containsExactly("null", null);
  }

  @Test
  void timesAreReadInTheDimensionsZone() {
    Instant midnight = Instant.parse("2018-03-02T16:00:00Z");
    InternalRow row =
        decoder(
                column("text", "v:a", "timestamp"),
                column("date", "v:b", "date").withEncoding(Encoding.BINARY))
            .decode(
                row(
                    "v:a",
                    "2018-03-03 00:00:00.000001999",
                    "v:b",
                    Bytes.toStringBinary(Bytes.toBytes(midnight.toEpochMilli()))));

    assertThat(values(row).toArray())
        .containsExactly(
            midnight.toEpochMilli() * 1000 + 1, (int) LocalDate.of(2018, 3, 3).toEpochDay());
  }

  @Test
  void hugeExponentsAreJudgedWithoutBeingExpanded() {
    InternalRow row =
        decoder(column("a", "v:a", "decimal(5,2)"), column("b", "v:b", "decimal(5,2)"))
            .decode(row("v:a", "1e999999999", "v:b", "1e-999999999"));

    assertThat(values(row)).hasToString("[null, 0.00]");
    assertThat(bad(row)).singleElement().asString().contains("3 digits before the point");
  }

  @ParameterizedTest
  @EnumSource(names = {"TEXT", "BINARY", "PHOENIX"})
  void anyBytesGiveARowOfTheSchema(Encoding encoding) {
    String types =
        "boolean tinyint smallint int bigint float double decimal(9,2) decimal(38,10) string char(3) varchar(3) binary date timestamp";
    List<DimensionColumn> columns =
        Arrays.stream(types.split(" "))
            .map(type -> column(type, "v:a", type).withEncoding(encoding))
            .toList();
    RowDecoder decoder = decoder(columns.toArray(DimensionColumn[]::new));
    UnsafeProjection toSpark = UnsafeProjection.create(RowLayout.schema(columns));
    Random random = new Random(7);
    for (int i = 0; i < 3000; i++) {
      byte[] bytes = new byte[3 + random.nextInt(12)];
      random.nextBytes(bytes);
      InternalRow row = decoder.decode(row("v:a", Bytes.toStringBinary(bytes)));
      InternalRow copy = toSpark.apply(row);
      long nulls =
          IntStream.range(RowLayout.FIRST_CELL, copy.numFields()).filter(copy::isNullAt).count();
      assertThat(bad(row)).hasSize((int) nulls);
    }
  }

  @Test
  void theSchemaHasOnlyTypesThatAQueryMayUse() {
    assertThat(RowLayout.schema(List.of(column("a", "v:a", "array<varchar(3)>"))).catalogString())
        .isEqualTo("struct<_key:binary,_absent:binary,_bad:array<string>,a:array<string>>");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          v:         | int                     | TEXT    | map<string,int>
          v:         | map<array<int>,int>     | TEXT    | array<int> cannot be read here
          v:a        | interval day            | TEXT    | Use boolean, tinyint
          v:a        | array<int>              | PHOENIX | delimited text only
          :key       | struct<a:int>           | BINARY  | delimited text only
          :timestamp | string                  | TEXT    | bigint of milliseconds or a timestamp
          v:a        | map<int,map<int,map<int,map<int,int>>>> | TEXT | nests too deeply
          """)
  void refusesWhatCannotBeRead(String cell, String type, Encoding encoding, String hint) {
    assertThatThrownBy(() -> RowDecoder.check(column("c", cell, type).withEncoding(encoding)))
        .isInstanceOf(DimjoinException.class)
        .hasMessageContainingAll("Column 'c' (" + cell + ")", hint);
  }

  private static DimensionColumn column(String name, String cell, String type) {
    return DimensionColumn.of(name, cell).withType(DataType.fromDDL(type));
  }

  private static RowDecoder decoder(DimensionColumn... columns) {
    return new RowDecoder(Dimension.of("dim", columns).withText(SHANGHAI), List.of(columns));
  }
}
