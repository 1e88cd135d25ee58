package io.dimjoin.internal.hbase;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.dimjoin.ByteString;
import io.dimjoin.CellAddress;
import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.TextFormat;
import java.time.ZoneId;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HiveMappingTest {

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          k int, a int            | f:a               | string | :key TEXT, f:a TEXT
          a int, k int            | f:a#bin , :key#b, | string | f:a BINARY, :key BINARY
          k int, a int, b int     | :key,f:a#-,f:b#s  | binary | :key BINARY, f:a BINARY, f:b TEXT
          k string, a array<int>  | :key,f:a#b        | binary | :key TEXT, f:a TEXT
          k int, a map<int,int>   | :key#s,f:a#b:b    | binary | :key TEXT, f:a TEXT
          k int, a map<int,int>   | f:p.*#s:b         | string | :key TEXT, f:p.* BINARY
          k int, a map<int,int>   | f:.*              | binary | :key BINARY, f: BINARY
          k int, a int, t timestamp | f:a*,:timestamp | binary | :key BINARY, f:a* BINARY, :timestamp TEXT
          k int, a int            | f:\\x41           | string | :key TEXT, f:\\x5Cx41 TEXT
          """)
  void readsHivesGrammar(String schema, String mapping, String storage, String expected) {
    Dimension dimension =
        HiveMapping.parse(
            "t", schema, mapping, Map.of("hbase.table.default.storage.type", storage));

    assertThat(
            dimension.columns().stream()
                .map(column -> column.cell() + " " + column.encoding())
                .collect(Collectors.joining(", ")))
        .isEqualTo(expected);
  }

  @Test
  void readsAPastedDefinition() {
    Dimension dimension =
        HiveMapping.parse(
            "t",
            "\r\n  `id` STRING COMMENT 'from deserializer',\r\n  `tags` MAP<STRING, INT>\r\n",
            "\r\n  :key,\r\n  v:tag_.*\r\n",
            Map.of("hbase.columns.mapping.prefix.hide", "TRUE"));

    assertThat(dimension.column("tags").orElseThrow().cell())
        .isEqualTo(new CellAddress.Family(ByteString.utf8("v"), ByteString.utf8("tag_"), true));
  }

  @Test
  void aPrefixIsLiteralWithoutRegexMatching() {
    Map<String, String> properties = Map.of("hbase.columns.mapping.regex.matching", "no");

    assertThat(HiveMapping.parse("t", "k int, a int", "v:p.*", properties).columns().get(1).cell())
        .isEqualTo(new CellAddress.Cell(ByteString.utf8("v"), ByteString.utf8("p.*")));
  }

  @ParameterizedTest
  @ValueSource(strings = {"collection.delim", "colelction.delim"})
  void readsTheTextFormat(String items) {
    Map<String, String> properties =
        Map.of(items, "|", "mapkey.delim", "9", "serialization.null.format", "");

    assertThat(HiveMapping.parse("t", "k int, a int", "v:a", properties).text())
        .isEqualTo(
            new TextFormat(
                ByteString.utf8(""), (byte) '|', (byte) '\t', ZoneId.systemDefault(), "UTF-8"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          k int                  | :key          | names no cell
          k int                  | ''            | names no cell
          k int, a int           | f:a,f:b       | 2 columns, but the mapping has 3 entries
          k int, a int, b int    | :key,f:a,:key | :key more than once
          k int, a int           | a             | is not family:qualifier
          k int, a int           | f:a:b         | is not family:qualifier
          k int, a int           | f:            | is read as a map
          k int, a int           | f:a#x         | storage option 'x'
          k int, a int           | f:a#b#x       | storage option 'b#x'
          k int, a int           | f:a#b:b       | one storage option
          k int, a map<int,int>  | f:#b          | two storage options
          k int, a decimal(9,2)  | f:a#b         | no usable form of for decimal(9,2)
          k int, a varchar(3)    | f:a#b         | no usable form of for varchar(3)
          k int, K int           | f:a           | two columns named 'K'
          k int, a strin         | f:a           | not a list of columns
          ''                     | f:a           | not a list of columns
          """)
  void refusesAWrongDefinition(String schema, String mapping, String message) {
    assertThatThrownBy(() -> HiveMapping.parse("t", schema, mapping, Map.of()))
        .isInstanceOf(DimjoinException.class)
        .hasMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource({
    "hbase.composite.key.factory, com.example.Keys",
    "hbase.composite.key.class, com.example.Key",
    "hbase.struct.serialization.class, com.example.Cell",
    "hbase.struct.autogenerate, true",
    "f.a.serialization.type, avro",
    "escape.delim, \\",
    "timestamp.formats, millis",
    "serialization.last.column.takes.rest, true",
    "hbase.table.default.storage.type, BINARY"
  })
  void refusesByNameWhatItCannotHonour(String property, String value) {
    assertThatThrownBy(
            () ->
                HiveMapping.parse(
                    "t", "k int, a struct<t:timestamp>", "f:a", Map.of(property, value)))
        .isInstanceOf(DimjoinException.class)
        .hasMessageContaining(property);
  }

  @Test
  void refusesEndlessNesting() {
    String schema = "k int, a " + "array<".repeat(10_000) + "int" + ">".repeat(10_000);

    assertThatThrownBy(() -> HiveMapping.parse("t", schema, "f:a", Map.of()))
        .isInstanceOf(DimjoinException.class)
        .hasMessageContaining("more than 50 deep");
  }
}
