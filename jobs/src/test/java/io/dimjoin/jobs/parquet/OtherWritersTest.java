package io.dimjoin.jobs.parquet;

import static io.dimjoin.jobs.parquet.TestFiles.HOUR;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.DuckDb;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.TextRows;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.NullType;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.PageType;
import org.apache.parquet.format.UUIDType;
import org.apache.parquet.format.Util;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Facts that Spark did not write, or cannot read without help. */
class OtherWritersTest {
  private static final String DAY = "--day=20180303";

  private final Sandbox box = new Sandbox();
  private final Path source = box.facts.resolve(HOUR + "/a.parquet");

  private Path written() throws IOException {
    return TestFiles.dataFiles(box.output).get(0);
  }

  private List<String> sql(String query) {
    String out = box.dimjoin("sql", query, "--format=json").exits(0).out();
    return out.replace('"', '\'').lines().toList();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "spark.hadoop.parquet.encryption.footer.key",
        "parquet.encryption.column.keys",
        "spark.hadoop.parquet.crypto.factory.class"
      })
  void encryptionSettingsAreRefused(String setting) throws Exception {
    DuckDb.write(source, "select 'u1' k");
    TestFiles.job(box, "spark { \"%s\" = mine }".formatted(setting));

    assertThat(box.dimjoin("run", DAY).exits(2).err()).contains("cannot encrypt");
    assertThat(box.output).doesNotExist();
  }

  @Test
  void aNewDateLeavesTheFactsTimestampsAsTheyAre() throws Exception {
    DuckDb.write(source, "select 'u1' k, timestamptz '9999-12-31 00:00:00+00' t");
    String added = "\"date'2018-03-03' as d\", \"timestamp'2018-03-03 01:02:03Z' as seen\"";
    TestFiles.job(
        box, "joins = [{ dimension = d, key = k, select = [city, %s] }]".formatted(added));

    box.dimjoin("run", DAY).exits(0);

    assertThat(TestFiles.typesBefore("city", written()))
        .isEqualTo(TestFiles.typesBefore("city", source));
    assertThat(TestFiles.footer(written()).toString()).doesNotContain("INT96", "spark.version");
    assertThat(DuckDb.lines("select year(t), d, hour(seen) from " + DuckDb.files(written())))
        .containsExactly("9999|2018-03-03|1");
  }

  @Test
  void typesThatSparkLacksAreCopiedReadAndNullInOtherFiles() throws Exception {
    DuckDb.write(
        source,
        """
        select 'u1' k, timestamp_ns '1969-12-31 23:59:59.123456789' ns, time '01:02:03' t,
          uuid '00000000-0000-0000-0000-000000000001' id, {'at': ns} s
        """);
    DuckDb.write(source.resolveSibling("b.parquet"), "select 'u0' k, {'n': 1} s");
    TestFiles.job(box, "fact.where = \"ns is null or year(ns) = 1969\"");

    box.dimjoin("run", DAY).exits(0);

    String columns = "select k, ns::varchar, t::varchar, id, s.at::varchar, s.n, city from ";
    assertThat(DuckDb.lines(columns + DuckDb.files(box.output + "/*/*/*/*.parquet")))
        .containsExactly(
            "u0|null|null|null|null|1|Xian",
            "u1|1969-12-31 23:59:59.123456789|01:02:03|00000000-0000-0000-0000-000000000001"
                + "|1969-12-31 23:59:59.123456789|null|Harbin");
    assertThat(sql("select string(ns) ns from fact where k = 'u1'"))
        .containsExactly("{'ns':'1969-12-31 23:59:59.123456'}");
    box.dimjoin("check", DAY).exits(0);
    box.dimjoin("lookup", "d", "--fact", "k=u1", DAY).exits(0);
  }

  @Test
  void aDroppedColumnIsNotLookedAt() throws Exception {
    DuckDb.write(source, "select 'u1' k, 1 odd");
    DuckDb.write(source.resolveSibling("b.parquet"), "select 'u0' k, 'text' odd");
    TestFiles.job(box, "fact.drop = [odd]");

    box.dimjoin("run", DAY).exits(0);

    assertThat(box.rows("k", "city")).containsExactly("u0|Xian", "u1|Harbin");
    assertThat(box.dimjoin("run", DAY, "--set=fact.where=odd is null").exits(5).err())
        .contains("Column 'odd' is int");
  }

  @ParameterizedTest
  @ValueSource(strings = {"'x'", "1.5::double"})
  void aColumnOfOnlyNullsTakesTheTypeOfLaterFiles(String value) throws Exception {
    Path firstDay = box.facts.resolve("app_id=1/day=20180302/hour=00/a.parquet");
    for (Path file : List.of(firstDay, source)) {
      DuckDb.write(file, "select 'u0' k, null::int coupon");
      TestFiles.editFooter(
          file,
          footer ->
              footer
                  .schema
                  .get(2)
                  .setConverted_type(null)
                  .setLogicalType(LogicalType.UNKNOWN(new NullType())));
    }
    DuckDb.write(source.resolveSibling("b.parquet"), "select 'u0' k, null::boolean coupon");
    DuckDb.write(source.resolveSibling("c.parquet"), "select 'u1' k, " + value + " coupon");
    TestFiles.job(box, "");

    box.dimjoin("run", "--day=20180302").exits(0);
    assertThat(box.rows("coupon")).containsExactly("null");
    box.dimjoin("run", DAY).exits(0);

    assertThat(box.rows("coupon"))
        .containsExactlyInAnyOrder("null", "null", "null", value.equals("'x'") ? "x" : "1.5");
  }

  @Test
  void aHiveTableMayBeReadByPosition() throws Exception {
    DuckDb.write(source, "select 'u1' old_key, 7 k");
    box.spark.sql(
        """
        create external table by_position (k string, n int, later int) partitioned by (day string)
        stored as parquet location '%s' tblproperties ('parquet.column.index.access' = 'true')
        """
            .formatted(box.facts));
    box.spark.sql(
        "alter table by_position add partition (day = '20180303') location '%s'"
            .formatted(source.getParent()));
    TestFiles.job(box, "fact { path = null, table = default.by_position }");

    box.dimjoin("run", DAY).exits(0);

    assertThat(box.rows("k", "n", "later", "city")).containsExactly("u1|7|null|Harbin");
    assertThat(sql("select k, n from fact")).containsExactly("{'k':'u1','n':7}");
  }

  @Test
  void sqlReadsWhatRunReads() throws Exception {
    DuckDb.write(source, "select 'u1' k, 1 n, date '0001-01-01' born");
    DuckDb.write(source.resolveSibling("b.parquet"), "select 'u0' k, 3000000000 n");
    Files.createFile(source.resolveSibling("empty.parquet"));
    DuckDb.write(
        box.facts.resolve("app_id=1/day=20180304/hour=00/a.parquet"),
        "select 'u0' k",
        "compression brotli");
    TestFiles.job(box, "");

    assertThat(sql("select k, n, born from fact where day < '20180304' order by n"))
        .containsExactly(
            "{'k':'u1','n':1,'born':'0001-01-01'}", "{'k':'u0','n':3000000000,'born':null}");
  }

  @Test
  void aCodecThatIsMissingIsNamed() throws Exception {
    DuckDb.write(source, "select 'u1' k", "compression brotli");
    TestFiles.job(box, "");

    assertThat(box.dimjoin("run", DAY).exits(5).err()).contains("a.parquet", "'k'", "BROTLI");
  }

  @Test
  void byteStreamSplitValuesAreRead() throws Exception {
    String rows = "select 'u' || (i % 2) k, sqrt(i) x from range(3000) t(i)";
    DuckDb.write(source, rows, "parquet_version v2");
    assertThat(TestFiles.footer(source).toString()).contains("BYTE_STREAM_SPLIT");
    TestFiles.job(box, "fact.where = \"x < 50\"");

    box.dimjoin("run", DAY).exits(0);

    assertThat(DuckDb.lines("select k, x from " + DuckDb.files(written())))
        .isEqualTo(DuckDb.lines(rows + " where i < 2500"));
  }

  @Test
  void aListPageWithoutValuesIsSkipped() throws Exception {
    DuckDb.write(
        source, "select 'u' || i k, [i, 7] tags from range(301) t(i)", "compression uncompressed");
    // The last chunk gets an empty first page: its levels are two lengths of 0.
    ByteArrayOutputStream page = new ByteArrayOutputStream();
    Util.writePageHeader(
        new PageHeader(PageType.DATA_PAGE, 8, 8)
            .setData_page_header(new DataPageHeader(0, Encoding.PLAIN, Encoding.RLE, Encoding.RLE)),
        page);
    page.write(new byte[8]);
    int at =
        (int) TestFiles.footer(source).row_groups.get(0).columns.get(1).meta_data.data_page_offset;
    TestFiles.replace(
        source, ArrayUtils.insert(at, Files.readAllBytes(source), page.toByteArray()));
    TestFiles.editFooter(
        source,
        footer -> {
          List<ColumnChunk> chunks = footer.row_groups.get(0).columns;
          chunks.get(1).meta_data.total_compressed_size += page.size();
          chunks.forEach(chunk -> chunk.meta_data.unsetBloom_filter_offset());
        });

    for (String where : List.of("k in ('u0', 'u2')", "tags[0] in (0, 2)")) {
      TestFiles.job(box, "fact.where = \"%s\"".formatted(where));
      box.dimjoin("run", DAY, "--accept-loss").exits(0);

      assertThat(box.rows("k", "string(tags)")).containsExactly("u0|[0, 7]", "u2|[2, 7]");
    }
  }

  @Test
  void aShortPageWithAPaddedRunIsRead() throws Exception {
    DuckDb.write(source, "select 'u' || i k, [i, 7] tags from range(3) t(i)");
    TestFiles.job(box, "fact.where = \"tags[0] = 1\"");

    box.dimjoin("run", DAY).exits(0);

    assertThat(box.rows("k", "string(tags)")).containsExactly("u1|[1, 7]");
  }

  @Test
  void aTypeNewerThanSparksParquetIsCopied() throws Exception {
    DuckDb.write(source, "select 'u' || i k, 'ab'::blob half from range(2) t(i)");
    // FLOAT16 is member 15 of Thrift's union, and UUID is 14. Only that number differs.
    TestFiles.editFooter(
        source, footer -> footer.schema.get(2).setLogicalType(LogicalType.UUID(new UUIDType())));
    String uuid = "halfl" + (char) 0xec;
    String newer = "halfl" + (char) 0xfc;
    String bytes = Files.readString(source, StandardCharsets.ISO_8859_1);
    assertThat(bytes).containsOnlyOnce(uuid);
    Files.writeString(source, bytes.replace(uuid, newer), StandardCharsets.ISO_8859_1);
    TestFiles.job(box, "");

    for (String where : List.of("null", "k = 'u1'")) {
      box.dimjoin("run", DAY, "--set=fact.where=" + where, "--accept-loss").exits(0);

      assertThat(Files.readString(written(), StandardCharsets.ISO_8859_1)).contains(newer);
    }
    assertThat(sql("select k, string(half) half from fact where k = 'u1'"))
        .containsExactly("{'k':'u1','half':'ab'}");
  }

  @Test
  void fieldsAreWidenedAndAddedInsideListsAndMaps() {
    box.addFacts(
        HOUR,
        """
        select 'u0' k, array(named_struct('a', 1, 'l', array(1y, null)), null, named_struct('a', null, 'l', array(2y))) s,
          map(1, -1.5bd) m, 1.5f f
        union all select 'u2', array(), null, null
        """);
    box.addFacts(
        HOUR,
        "select 'u1' k, array(named_struct('b', 'x', 'l', array(2.5f))) s, map(3000000000, 100.25bd) m, 2.5d f");
    TestFiles.job(box, "");

    for (String where : List.of("null", "k like 'u%'")) {
      box.dimjoin("run", DAY, "--set=fact.where=" + where, "--accept-loss").exits(0);

      assertThat(box.rows("k", "string(s.a)", "string(s.b)", "string(s.l)", "string(m)", "f"))
          .containsExactly(
              "u0|[1, null, null]|[null, null, null]|[[1.0, null], null, [2.0]]|{1 -> -1.50}|1.5",
              "u1|[null]|[x]|[[2.5]]|{3000000000 -> 100.25}|2.5",
              "u2|[]|[]|[]|null|null");
    }
  }

  @Test
  void aHiveOutputGetsTypesThatHiveReads() throws Exception {
    DuckDb.write(
        source,
        """
        select 'u1' k, timestamptz '2018-03-03 01:02:03.000004+00' t, 4000000000::uinteger u,
          18446744073709551615::ubigint big, -1.25::decimal(9, 2) price, time '01:02:03' clock,
          timestamp_ns '2018-03-03 01:02:03.123456789' ns
        """);
    TestFiles.job(
        box, "output { path = null, table = default.for_hive }, time-zone = Asia/Shanghai");

    assertThat(box.dimjoin("run", DAY).exits(5).err()).contains("'clock'", "fact.drop");
    box.dimjoin("run", DAY, "--set=fact.drop=[clock]").exits(0);

    Dataset<Row> table = box.spark.newSession().table("for_hive");
    assertThat(
            TextRows.lines(
                table.selectExpr("unix_micros(t)", "u", "big", "price", "unix_micros(ns)")))
        .containsExactly("1520038923000004|4000000000|18446744073709551615|-1.25|1520010123123456");
    FileMetaData footer = TestFiles.footer(Path.of(URI.create(table.inputFiles()[0])));
    assertThat(footer.schema.stream().skip(2).map(e -> e.type + " " + e.converted_type))
        .containsExactly(
            "INT96 null",
            "INT64 null",
            "FIXED_LEN_BYTE_ARRAY DECIMAL",
            "FIXED_LEN_BYTE_ARRAY DECIMAL",
            "INT96 null",
            "BYTE_ARRAY UTF8");
  }

  /** Hive shifts INT96 by its zone unless the footer names a writer other than parquet-mr. */
  @Test
  void impalasTimestampsKeepTheirWritersName() throws Exception {
    box.addFacts(HOUR, "select 'u1' k, timestamp'2018-03-03 01:02:03Z' t");
    String impala = "impala version 2.12.0 (build 0)";
    TestFiles.editFooter(
        TestFiles.dataFiles(box.facts).get(0),
        f -> f.setCreated_by(impala).unsetKey_value_metadata());
    TestFiles.job(box, "");

    box.dimjoin("run", DAY).exits(0);

    assertThat(TestFiles.footer(written()).created_by).isEqualTo(impala);
    assertThat(box.rows("unix_seconds(t)")).containsExactly("1520038923");
  }
}
