package io.dimjoin.jobs.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.jobs.parquet.ParquetField.Placed;
import io.dimjoin.jobs.parquet.ParquetOutput.Chunk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NullChunksTest {
  private static final int ROWS = 7;

  @Test
  void encodesEachTypeOnceHoweverManyColumnsHaveIt(@TempDir Path folder)
      throws IOException, SQLException {
    ParquetField schema =
        ParquetField.group(
            "facts",
            IntStream.range(0, 400)
                .mapToObj(
                    i ->
                        SparkTypes.fieldFor(
                            "c" + i,
                            i % 2 == 0 ? DataTypes.LongType : DataTypes.StringType,
                            "INT96"))
                .toList());
    Placed root = Placed.root(schema);
    BitSet rows = new BitSet();
    rows.set(0, ROWS);
    List<String> encoded = new ArrayList<>();
    Path path = folder.resolve("nulls.parquet");

    try (PageEncoder encoder = new PageEncoder(new Configuration());
        ParquetOutput file = new ParquetOutput(Files.newOutputStream(path))) {
      NullChunks nulls = new NullChunks();
      List<Chunk> chunks = new ArrayList<>();
      for (Placed leaf : root.leaves()) {
        chunks.add(
            nulls.appendTo(
                file,
                leaf,
                memory -> {
                  encoded.add(leaf.name());
                  return new LeafRewriter(
                          new ColumnLayout.Absent(root), leaf, null, null, null, null)
                      .appendTo(memory, rows, encoder);
                }));
      }
      file.endRowGroup(ROWS, chunks);
      file.finish(schema, Map.of(), "test");
    }

    assertThat(encoded).containsExactly("c0", "c1");
    try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
        ResultSet counts =
            duckDb
                .createStatement()
                .executeQuery(
                    "select count(*), count(c398), count(c399), max(typeof(c399)) from '"
                        + path
                        + "'")) {
      counts.next();
      assertThat(List.of(counts.getInt(1), counts.getInt(2), counts.getInt(3)))
          .containsExactly(ROWS, 0, 0);
      assertThat(counts.getString(4)).isEqualTo("VARCHAR");
    }
  }
}
