package io.dimjoin.jobs.cli;

import static org.apache.hadoop.hbase.util.Bytes.toBytes;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.MissingNode;
import io.dimjoin.ByteString;
import io.dimjoin.TextFormat;
import io.dimjoin.internal.hbase.TypeGuess;
import io.dimjoin.jobs.Dimjoin;
import io.dimjoin.jobs.config.ValueParsers;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DescribeTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          7 -120                                | bigint text
          007 120                               | string text
          123456789012345678901                 | string text
          1.5 20.25                             | double text
          1234567890.123456789012               | string text
          1e99999999999                         | string text
          true FALSE                            | boolean text
          2018-03-03                            | date text
          2018-02-30                            | string text
          1234 5678                             | bigint text, int binary
          Xian Dali                             | string text, int binary
          a\\x02b c                             | string text, array<string> text
          \\x00 \\xFF                           | boolean binary, tinyint binary
          \\x01 \\x02 \\x03                     | tinyint binary
          \\x00\\x00\\x00\\x15                  | int binary
          \\x80\\x00\\x00\\x15                  | int phoenix, int binary
          ?\\xC0\\x00\\x00                      | float binary, int binary
          ?\\xF8\\x00\\x00\\x00\\x00\\x00\\x00  | double binary, bigint binary
          \\x00\\x00\\x01a\\xE9\\x00\\x00\\x00  | timestamp binary, bigint binary
          \\x00\\x00\\x00\\x02\\x04\\xD2        | decimal(38,2) binary
          \\x00\\x00\\x00\\x15 abc              | binary binary
          """)
  void listsEachLikelyType(String values, String expected) {
    List<ByteString> stored = Stream.of(values.split(" ")).map(ByteString::parse).toList();

    assertThat(TypeGuess.of(stored, TextFormat.standard(ZoneOffset.UTC), false))
        .extracting(
            guess -> guess.type().simpleString() + " " + ValueParsers.word(guess.encoding()))
        .containsExactly(expected.split(", "));
  }

  @Test
  void printsTheManualsBlock() throws IOException {
    String table =
        TextRows.table(
            "6069_u1001 city=Harbin level=\\x00\\x00\\x00\\x07 pin=1234",
            "6069_u1002 city=北京 level=\\x00\\x00\\x01\\x00",
            "7001_u87 city=\\x5CN level=\\x00\\x00\\x00\\x02 pin=4711");

    String printed = describe(table).exits(0).out().replace(table, "app_uuid_info");

    assertThat(Files.readString(Shared.PROJECT.resolve("docs/commands.md"))).contains(printed);
  }

  @Test
  void theBlockRunsAsItIsWhateverTheQualifiersAre() throws IOException {
    TableName name = Shared.hbase().createTable("9-odd.names", "a", "b", "wide");
    Put row = new Put(toBytes(7L));
    List<String> qualifiers =
        List.of(
            "Name", "name", "include", "row_key", "1st", "a.b c", "x.*", "${day}", "\"q\"\n", "城市",
            "a\\x41");
    qualifiers.forEach(q -> row.addColumn(toBytes("a"), toBytes(q), toBytes("of\n" + q + "...")));
    row.addColumn(toBytes("b"), toBytes("name"), toBytes(new BigDecimal("12.34")));
    row.addColumn(toBytes("b"), new byte[] {-128, 11}, toBytes(1.5));
    row.addColumn(toBytes("b"), toBytes("gbk"), "哈尔滨".getBytes("GBK"));
    row.addColumn(toBytes("b"), toBytes("none"), new byte[0]);
    IntStream.range(0, 600)
        .forEach(i -> row.addColumn(toBytes("wide"), toBytes("t" + i), toBytes(i)));
    try (Table table = Shared.hbase().connection().getTable(name)) {
      table.put(row);
    }

    String block = describe(name.toString()).exits(0).out();

    assertThat(block).contains("They could be bigint as binary: 7", "With --charset GBK: '哈尔滨'");
    Sandbox box = new Sandbox();
    box.job(block.replace("# joins", "joins").replace("YOUR_KEY", "\"hbase_bytes(id)\""));
    Dataset<Row> enriched =
        Dimjoin.on(box.spark).job(box.jobFile.toString()).enrich(box.spark.sql("select 7L id"));
    Row found = enriched.first();
    assertThat(IntStream.range(0, found.size()).mapToObj(i -> String.valueOf(found.get(i))))
        .containsAll(qualifiers.stream().map(q -> "of\n" + q + "...").toList())
        .contains("12.34", "1.5");
    assertThat(found.getJavaMap(found.fieldIndex("wide"))).hasSize(600).containsEntry("t599", 599);
    assertThat(describe(name.toString(), "--charset=GBK").exits(0).out())
        .contains("charset = \"GBK\"", "gbk = \"b:gbk\"");
  }

  @Test
  void prefersPhoenixsEncodingInItsTables() {
    String table =
        TextRows.table(
            "k _0=x count=\\x80\\x00\\x00\\x15 rate=\\xBF\\xC0\\x00\\x01 price=\\xC1\\x0D\\x23");

    assertThat(describe(table).exits(0).out())
        .contains(
            "; int as phoenix: 21",
            "; float as phoenix: 1.5",
            "; decimal(38,18) as phoenix: 12.34");
  }

  @Test
  void samplesTheWholeRangeOfKeysWithinTheRateLimit() {
    String table =
        TextRows.table(
            IntStream.range(0, 1000)
                .mapToObj(i -> "u%03d %s=x".formatted(i, i < 900 ? "early" : "late"))
                .toList());
    long start = System.nanoTime();

    JobRun run = describe(table, "--rows=100", "--set=hbase.max-rows-per-second=200").exits(0);

    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(500));
    assertThat(run.out()).contains("a sample of 100 rows", "\"v:early\"", "\"v:late\"");
    assertThat(describe(table, "--rows=2000").out()).contains("all 1,000 rows", "filled in 90.0%");
  }

  @Test
  void namesWhatIsWrong() {
    assertThat(describe("no_such_table").exits(3).err()).contains("no_such_table");
    assertThat(describe(TextRows.table()).exits(3).err()).contains("has no rows");
    assertThat(describe("a b").exits(2).err()).contains("is not an HBase table name");
    assertThat(describe("t", "--rows=0").exits(2).err()).contains("--rows");
    assertThat(describe("t", "--set=hbase.timout=1s").exits(2).err()).contains("timeout");
    assertThat(describe("t", "--job=absent.conf").exits(2).err()).contains("no job file");
  }

  private static JobRun describe(String table, String... options) {
    List<String> arguments =
        new ArrayList<>(List.of("describe", table, "--quorum", Shared.hbase().quorum()));
    arguments.addAll(List.of(options));
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int exitCode =
        Main.execute(
            new PrintWriter(out, true),
            new PrintWriter(err, true),
            arguments.toArray(String[]::new));
    return new JobRun(exitCode, out.toString(), err.toString(), MissingNode.getInstance());
  }
}
