package io.dimjoin.docs;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.sql.DimjoinExtensions;
import io.dimjoin.testing.HiveOnHBase;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the SQL of the two pages, with names of its own for their tables. */
class SqlPagesTest {
  private static final Pattern BLOCK = Pattern.compile("(?s)```sql\n(.*?)```");

  /** The comments after a statement are its rows. */
  private static final Pattern STATEMENT = Pattern.compile("([^;]+);\n((?:-- .*\n)*)");

  private static SparkSession spark;
  private static String table;

  @BeforeAll
  static void makeTables() {
    table = TextRows.table("01 int_20=20 score=7 city=Harbin", "02 city=Xian");
    spark = Shared.spark().newSession();
    DimjoinExtensions.enable(spark);
    spark.conf().set("spark.dimjoin.hbase.quorum", Shared.hbase().quorum());
    HiveOnHBase.create(
        spark,
        "sql_pages",
        "app_uuid_info_test",
        "row_key string, value map<string,string>",
        ":key,v:",
        Map.of("hbase.table.name", table));
    spark.sql("use sql_pages");
  }

  private static String page(String name) throws IOException {
    return Files.readString(Shared.PROJECT.resolve("docs").resolve(name));
  }

  @ParameterizedTest
  @ValueSource(strings = {"sql.md", "migrating.md"})
  void statementsGiveTheRowsShown(String name) throws IOException {
    String text =
        page(name)
            .replace("'app_uuid_info'", "'" + table + "'")
            .replace("'default.", "'sql_pages.");

    assertThat(
            BLOCK
                .matcher(text)
                .results()
                .flatMap(block -> STATEMENT.matcher(block.group(1)).results()))
        .hasSizeGreaterThan(3)
        .allSatisfy(
            statement ->
                assertThat(TextRows.lines(spark.sql(statement.group(1))))
                    .isEqualTo(statement.group(2).lines().map(row -> row.substring(3)).toList()));
  }

  @Test
  void mappingsReadTheCellsShown() throws IOException {
    String cells = TextRows.table();
    List<String> lines =
        StringUtils.substringAfter(page("migrating.md"), "| cell | value |")
            .lines()
            .filter(line -> line.startsWith("| "))
            .toList();
    assertThat(lines).hasSizeGreaterThan(10);
    for (int i = 0; i < lines.size(); i++) {
      String[] fields = lines.get(i).split("\\|");
      String ours = StringUtils.substringBetween(fields[3], "`", "`");
      String cell = StringUtils.substringBetween(fields[4], "`");
      Dataset<Row> rows =
          spark
              .read()
              .format("dimjoin")
              .option("table", cells)
              .option("hbase.quorum", Shared.hbase().quorum())
              .option("columns", ours)
              .load();
      String column = rows.columns()[1];
      TextRows.put(cells, List.of("row%d %s=%s".formatted(i, column, cell)));

      assertThat(
              TextRows.lines(
                  rows.where("%s = 'row%d'".formatted(rows.columns()[0], i))
                      .selectExpr("string(%s)".formatted(column))))
          .as(lines.get(i))
          .containsExactly(StringUtils.substringBetween(fields[5], "`"));
    }
  }
}
