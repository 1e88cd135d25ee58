package io.dimjoin.internal.hbase;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.dimjoin.Dimension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.InternalRow;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Recorded answers of Hive's SerDe. Its silent nulls and cut values are our bad cells. */
@Tag("corpus")
class HiveValuesCorpusTest {
  private static final Set<String> CUT = Set.of("-12.9", "\\x00".repeat(7) + "\\x05");
  private static final Set<String> NULLS = Set.of("", "\\x5CN");

  static List<String> lines() throws IOException {
    Path corpus = Path.of(System.getProperty("project.root")).resolve(System.getProperty("corpus"));
    List<String> lines = Files.readAllLines(corpus.resolve("hive-serde-values.tsv"));
    return lines.subList(1, lines.size());
  }

  @ParameterizedTest
  @MethodSource("lines")
  void givesHivesValue(String line) throws IOException {
    String[] fields = line.split("\t");
    String type = fields[0];
    String cell = fields[2];
    String hive = fields[3];
    Dimension dimension = HiveMapping.parse("t", "k string, c " + type, fields[1], Map.of());

    InternalRow row = new RowDecoder(dimension, dimension.columns()).decode(Rows.row("f:q", cell));

    Object value = Rows.values(row).get(1);
    boolean bad =
        hive.equals("null") ? !NULLS.contains(cell) : type.equals("int") && CUT.contains(cell);
    assertThat(Rows.bad(row)).hasSize(bad ? 1 : 0);
    if (bad) {
      assertThat(value).isNull();
    } else if (type.equals("smallint") && cell.equals("\\x5CN")) {
      // Hive mistakes this number's bytes for its null marker.
      assertThat(value).isEqualTo((short) 23630);
    } else {
      assertThat(new ObjectMapper().writeValueAsString(asHivePrints(type, value))).isEqualTo(hive);
    }
  }

  private static Object asHivePrints(String type, Object value) {
    return switch (type) {
      case "date" -> LocalDate.ofEpochDay((int) value).toString();
      case "timestamp" ->
          Timestamp.from(Instant.EPOCH.plus((long) value, ChronoUnit.MICROS)).toString();
      default -> value;
    };
  }
}
