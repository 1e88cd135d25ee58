package io.dimjoin.internal.hbase;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.ByteString;
import io.dimjoin.Dimension;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.sql.Date;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hive.common.type.HiveBaseChar;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.hbase.HBaseSerDe;
import org.apache.hadoop.hive.hbase.ResultWritable;
import org.apache.hadoop.hive.serde2.Deserializer;
import org.apache.hadoop.hive.serde2.SerDeException;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorUtils;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Hive's own SerDe judges random cells, both well-formed and damaged. A well-formed cell gives
 * Hive's value. A damaged one gives Hive's value too, or is reported as bad; where Hive gives a
 * silent null, it must be reported.
 */
@Tag("hive-serde")
class HiveSerDeTest {
  private static final String NULL_MARKER = "\\x5CN";
  private static final String DAMAGE = "0019-+.eE :xN\\\002\003";
  private static final Map<String, String> PROPERTIES =
      Map.of("hbase.columns.mapping.prefix.hide", "true");

  record Case(String type, String mapping, Function<Random, String> cell) {
    @Override
    public String toString() {
      return type + " " + mapping;
    }
  }

  static Stream<Case> cases() {
    return Stream.of(
        text("boolean", r -> List.of("true", "FALSE", "True").get(r.nextInt(3))),
        text("tinyint", r -> "" + (byte) r.nextInt()),
        text("smallint", r -> "" + (short) r.nextInt()),
        text("int", r -> "" + (r.nextInt() >> r.nextInt(32))),
        text("bigint", r -> "" + (r.nextBoolean() ? r.nextLong() : Long.MAX_VALUE + r.nextInt(2))),
        text("float", r -> "" + Float.intBitsToFloat(r.nextInt())),
        text("double", r -> "" + Double.longBitsToDouble(r.nextLong())),
        text("decimal(7,2)", r -> "" + BigDecimal.valueOf(r.nextInt(-99999, 99999), r.nextInt(9))),
        text("decimal(38,10)", r -> "" + BigDecimal.valueOf(r.nextLong(), r.nextInt(-5, 25))),
        text("string", HiveSerDeTest::word),
        text("varchar(4)", HiveSerDeTest::word),
        text("char(4)", HiveSerDeTest::word),
        text("binary", r -> Base64.getEncoder().encodeToString(bytes(r, 1 + r.nextInt(9)))),
        text("date", r -> time(r).toLocalDate().toString()),
        text("timestamp", r -> Timestamp.valueOf(time(r)).toString()),
        text("array<int>", r -> joined(r, "\002", i -> r.nextInt(5) == 0 ? "\\N" : "" + i)),
        text("array<array<string>>", r -> joined(r, "\002", i -> word(r) + "\003" + word(r))),
        text("map<string,int>", r -> joined(r, "\002", i -> "k" + i + "\003" + r.nextInt())),
        text("map<int,array<string>>", r -> joined(r, "\002", i -> i + "\003a\004" + word(r))),
        text("struct<a:int,b:string,c:int>", r -> r.nextInt(99) + "\002" + word(r)),
        binary("boolean", 1),
        binary("tinyint", 1),
        binary("smallint", 2),
        binary("int", 4),
        binary("bigint", 8),
        binary("float", 4),
        binary("double", 8),
        binary("binary", 5),
        new Case("string", ":key,f:q1#b", HiveSerDeTest::word),
        new Case("map<string,string>", ":key,f:", HiveSerDeTest::word),
        new Case("map<int,int>", ":key,f:q.*", r -> "" + r.nextInt()),
        new Case("map<string,array<int>>", ":key,f:", r -> joined(r, "\004", i -> "" + i)),
        new Case("map<smallint,int>", ":key,f:#b:b", r -> Bytes.toStringBinary(bytes(r, 4))));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void agreesWithHive(Case test) throws SerDeException {
    Dimension dimension =
        HiveMapping.parse("t", "k string, c " + test.type, test.mapping, PROPERTIES);
    RowDecoder ours = new RowDecoder(dimension, dimension.columns());
    DataType type = dimension.columns().get(1).type();
    Deserializer hive = serde(test);
    Random random = new Random(test.toString().hashCode());
    for (int i = 0; i < 2000; i++) {
      boolean wellFormed = i % 4 == 0;
      String cell = wellFormed ? test.cell.apply(random) : damage(test.cell.apply(random), random);
      Result result = row(cell, test.cell.apply(random));
      InternalRow row = ours.decode(result);
      Object read = hive.deserialize(new ResultWritable(result));
      Object fields =
          ObjectInspectorUtils.copyToStandardJavaObject(read, hive.getObjectInspector());
      Object expected = plain(((List<?>) fields).get(1), type);
      String shown = ByteString.parse(cell).toString();
      if (wellFormed || Rows.bad(row).isEmpty()) {
        assertThat(Rows.bad(row)).as(shown).isEmpty();
        Object meant = meant(test, shown, expected);
        assertThat(Rows.values(row).get(1)).as(shown).isEqualTo(meant);
        if (meant == null) {
          assertThat(shown).as("a silent null").isIn("", NULL_MARKER);
        }
      }
    }
  }

  /** The value that Hive gave, but for the few documented places where we differ on purpose. */
  private static Object meant(Case test, String cell, Object hive) {
    if (cell.equals(NULL_MARKER) && test.mapping.endsWith("#b") && test.type.equals("smallint")) {
      return (short) 23630;
    }
    if (cell.equals(NULL_MARKER) && test.mapping.endsWith("#b") && test.type.equals("binary")) {
      return ByteString.parse(cell);
    }
    if (cell.isEmpty() && test.type.equals("binary")) {
      return null;
    }
    if (hive == null
        && cell.matches(".+[eE].+")
        && DataType.fromDDL(test.type) instanceof DecimalType type) {
      return new BigDecimal(cell).setScale(type.scale(), RoundingMode.HALF_UP);
    }
    return hive;
  }

  private static Result row(String cell, String neighbour) {
    Cell[] cells = {
      Rows.cell("r", "e:q1", 1, "x"),
      Rows.cell("r", "f:q1", 1, cell),
      Rows.cell("r", "f:q2", 1, neighbour),
      Rows.cell("r", "f:r3", 1, neighbour)
    };
    return Rows.result(cells);
  }

  /** Returns the interface, so that JUnit can inspect this class without the storage handler. */
  private static Deserializer serde(Case test) throws SerDeException {
    Properties table = new Properties();
    table.putAll(PROPERTIES);
    table.setProperty("columns", "k,c");
    table.setProperty("columns.types", "string:" + test.type);
    table.setProperty("hbase.columns.mapping", test.mapping);
    HBaseSerDe serde = new HBaseSerDe();
    serde.initialize(new Configuration(false), table);
    return serde;
  }

  /** Hive's Java values, in the form that {@link Rows#plain} gives Catalyst's. */
  private static Object plain(Object value, DataType type) {
    if (value instanceof HiveDecimal decimal) {
      return decimal.bigDecimalValue().setScale(((DecimalType) type).scale());
    }
    if (value instanceof HiveBaseChar text) {
      return text.getValue();
    }
    if (value instanceof Date date) {
      return (int) date.toLocalDate().toEpochDay();
    }
    if (value instanceof Timestamp time) {
      // By the wall clock, since java.sql has another calendar before 1582.
      Instant instant = time.toLocalDateTime().atZone(ZoneId.systemDefault()).toInstant();
      return instant.getEpochSecond() * 1_000_000 + instant.getNano() / 1000;
    }
    return value instanceof byte[] bytes ? ByteString.copyOf(bytes) : value;
  }

  private static String damage(String cell, Random random) {
    if (random.nextInt(30) == 0) {
      return random.nextBoolean() ? "" : "\\N";
    }
    List<String> parts = new ArrayList<>();
    for (byte b : ByteString.parse(cell).toBytes()) {
      parts.add(Bytes.toStringBinary(new byte[] {b}));
    }
    for (int edits = 1 + random.nextInt(2); edits > 0; edits--) {
      int at = random.nextInt(parts.size() + 1);
      if (at < parts.size() && random.nextBoolean()) {
        parts.remove(at);
      }
      if (random.nextInt(3) > 0) {
        parts.add(at, "" + DAMAGE.charAt(random.nextInt(DAMAGE.length())));
      }
    }
    return String.join("", parts);
  }

  private static Case text(String type, Function<Random, String> cell) {
    return new Case(type, ":key,f:q1", cell);
  }

  private static Case binary(String type, int width) {
    return new Case(type, ":key,f:q1#b", r -> Bytes.toStringBinary(bytes(r, width)));
  }

  private static byte[] bytes(Random random, int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    return bytes;
  }

  private static String word(Random random) {
    return random
        .ints(random.nextInt(5), 0, 5)
        .mapToObj(i -> "ab 7京".substring(i, i + 1))
        .collect(Collectors.joining());
  }

  private static LocalDateTime time(Random random) {
    return LocalDateTime.of(1950, 1, 1, 0, 0)
        .plus(random.nextLong(3_000_000_000_000_000L), ChronoUnit.MICROS);
  }

  private static String joined(Random random, String separator, Function<Integer, String> item) {
    return Stream.iterate(0, i -> i + 1)
        .limit(random.nextInt(4))
        .map(item)
        .collect(Collectors.joining(separator));
  }
}
