package io.dimjoin.jobs.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.internal.column.columnindex.ColumnIndex;
import org.junit.jupiter.api.Test;

/** Parquet's own writer is the judge, given the same rows. */
class ChunkEncoderTest {
  private static final String HOUR = "app_id=1/day=20180303/hour=00";

  /** Few values, many values, a dictionary that overflows, and columns that begin with nulls. */
  private static final List<String> COLUMNS =
      List.of(
          "concat('é', n % 7)",
          "if(n % 3 = 0, null, n % 1000 - 500)",
          "hash(n)",
          "repeat(md5(string(n div 2)), 2)",
          "if(n < 25000, null, n % 5 > 2)",
          "if(n < 25000, null, string(n % 3))",
          "double(n % 11) / 7 - 1",
          "float(n % 13)",
          "timestamp_seconds(n % 17)",
          "cast(n % 19 - 9 as decimal(30, 2))");

  private final Sandbox box = new Sandbox();

  @Test
  void newAndRewrittenColumnsHaveItsValuesStatisticsAndSize() throws IOException {
    List<String> facts = new ArrayList<>(List.of("n", "'u1' as k"));
    List<String> added = new ArrayList<>();
    for (int i = 0; i < COLUMNS.size(); i++) {
      facts.add(COLUMNS.get(i) + " as old" + i);
      added.add(COLUMNS.get(i) + " as new" + i);
    }
    String rows = " from (select id as n from range(0, 66000, 1, 1))";
    box.addFacts(HOUR, "select " + String.join(", ", facts) + rows);
    box.job(
        """
        fact.where = "n %% 11 > 0"
        dimensions.d { table = %s, columns.city = "v:city" }
        joins = [{ dimension = d, key = k, select = [city, "%s"] }]
        spark { "spark.sql.parquet.outputTimestampType" = INT96 }
        """
            .formatted(TextRows.table("u1 city=Harbin"), String.join("\", \"", added)));
    Path judged = box.folder.resolve("judged");
    box.spark
        .sql(
            "select %s, 'Harbin' as city, %s %s where n %% 11 > 0"
                .formatted(String.join(", ", facts), String.join(", ", added), rows))
        .write()
        .parquet(judged.toString());

    box.dimjoin("run", "--day", "20180303").exits(0);

    Path written = box.output.resolve(HOUR);
    assertThat(checksum(written)).isEqualTo(checksum(judged));
    try (ParquetFileReader ours = open(written);
        ParquetFileReader theirs = open(judged)) {
      List<ColumnChunkMetaData> chunks = ours.getRowGroups().get(0).getColumns();
      assertThat(chunks).hasSize(2 * COLUMNS.size() + 3);
      for (int i = 0; i < chunks.size(); i++) {
        ColumnChunkMetaData chunk = chunks.get(i);
        ColumnChunkMetaData judge = theirs.getRowGroups().get(0).getColumns().get(i);
        String name = chunk.getPath().toDotString();
        assertThat(chunk.getStatistics().toString())
            .as(name)
            .isEqualTo(judge.getStatistics().toString());
        assertThat(chunk.hasDictionaryPage()).as(name).isEqualTo(judge.hasDictionaryPage());
        assertThat(chunk.getTotalSize()).as(name).isLessThan(judge.getTotalSize() * 105 / 100 + 64);
        // Pages of long values end by their size, which Parquet checks only now and then.
        if (!name.endsWith("3")) {
          assertThat(pages(ours.readColumnIndex(chunk)))
              .as(name)
              .isEqualTo(pages(theirs.readColumnIndex(judge)));
        }
      }
    }
  }

  private static List<?> pages(ColumnIndex index) {
    return index == null
        ? List.of()
        : List.of(index.getMinValues(), index.getMaxValues(), index.getNullCounts());
  }

  private String checksum(Path directory) {
    return box.spark
        .read()
        .parquet(directory.toString())
        .selectExpr("count(*)", "bit_xor(xxhash64(*))")
        .first()
        .toString();
  }

  private static ParquetFileReader open(Path directory) throws IOException {
    try (Stream<Path> files = Files.list(directory)) {
      Path file =
          files.filter(one -> one.toString().endsWith(".parquet")).findFirst().orElseThrow();
      return ParquetFileReader.open(
          HadoopInputFile.fromPath(
              new org.apache.hadoop.fs.Path(file.toUri()), new Configuration()));
    }
  }
}
