package io.dimjoin.jobs.parquet;

import static io.dimjoin.jobs.parquet.TestFiles.HOUR;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.DuckDb;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.parquet.column.ParquetProperties.WriterVersion;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.NanoTime;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.Type;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random Parquet schemas come out of every writer with the types and values that they had. */
class RandomSchemasTest {
  /** Each is a physical type, and perhaps an annotation. */
  private static final List<String> LEAVES =
      List.of(
          "boolean",
          "float",
          "double",
          "int32",
          "int64",
          "int96",
          "binary",
          "int32 (INTEGER(8,false))",
          "int32 (INTEGER(16,true))",
          "int32 (INTEGER(32,false))",
          "int64 (INTEGER(64,false))",
          "int32 (DATE)",
          "int32 (TIME(MILLIS,true))",
          "int64 (TIME(MICROS,false))",
          "int64 (TIME(NANOS,false))",
          "int64 (TIMESTAMP(MILLIS,true))",
          "int64 (TIMESTAMP(MICROS,false))",
          "int64 (TIMESTAMP(NANOS,true))",
          "int64 (TIMESTAMP(NANOS,false))",
          "int32 (DECIMAL(9,2))",
          "int64 (DECIMAL(18,4))",
          "fixed_len_byte_array(16) (DECIMAL(38,6))",
          "binary (STRING)",
          "binary (ENUM)",
          "binary (JSON)",
          "fixed_len_byte_array(3)",
          "fixed_len_byte_array(16) (UUID)");

  private static final List<CompressionCodecName> CODECS =
      List.of(
          CompressionCodecName.UNCOMPRESSED,
          CompressionCodecName.SNAPPY,
          CompressionCodecName.GZIP,
          CompressionCodecName.ZSTD);

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 4, 5, 6, 7})
  void everyWriterKeepsTypesAndValues(int seed) throws Exception {
    Random random = new Random(seed);
    Sandbox box = new Sandbox();
    Path source = box.facts.resolve(HOUR + "/a.parquet");
    write(source, seed, random);
    TestFiles.job(
        box,
        "joins = [{ dimension = d, key = k, select = [city, \"date'1500-01-01' as since\"] }]");
    String rows = "select cast(t as varchar) from (select %s from %s where %s) t";
    String some = "id % " + (2 + random.nextInt(40)) + " = 0";

    for (List<String> way :
        List.of(
            List.of("splice", "true", "fact.where=null"),
            List.of("rewrite", "true", "spark.dimjoin.splice.max-size=0"),
            List.of("rewrite", some, "fact.where=" + some))) {
      JobRun run = box.dimjoin("run", "--day=20180303", "--accept-loss", "--set", way.get(2));

      assertThat(run.exits(0).writers()).containsExactly(way.get(0));
      for (Path file : TestFiles.dataFiles(box.output)) {
        assertThat(TestFiles.typesBefore("city", file))
            .isEqualTo(TestFiles.typesBefore("city", source));
      }
      String output = DuckDb.files(box.output + "/*/*/*/*.parquet");
      String joined =
          "*, case k when 'u0' then 'Xian' when 'u1' then 'Harbin' end city, date '1500-01-01' since";
      assertThat(DuckDb.lines(rows.formatted("*", output, "true")))
          .isNotEmpty()
          .isEqualTo(DuckDb.lines(rows.formatted(joined, DuckDb.files(source), way.get(1))));
    }
  }

  private static void write(Path file, int seed, Random random) throws IOException {
    MessageType schema =
        MessageTypeParser.parseMessageType(
            "message m { required int32 id; optional binary k (STRING); %s }"
                .formatted(fields(14, 3, random)));
    try (ParquetWriter<Group> writer =
        ExampleParquetWriter.builder(new org.apache.hadoop.fs.Path(file.toUri()))
            .withType(schema)
            .withWriterVersion(
                seed < CODECS.size() ? WriterVersion.PARQUET_1_0 : WriterVersion.PARQUET_2_0)
            .withCompressionCodec(CODECS.get(seed % CODECS.size()))
            .withDictionaryEncoding(random.nextBoolean())
            .withByteStreamSplitEncoding(random.nextBoolean())
            .withPageRowCountLimit(20 + random.nextInt(100))
            .withRowGroupSize(10_000L + random.nextInt(30_000))
            .build()) {
      for (int id = 0; id < 300; id++) {
        Group row = new SimpleGroup(schema).append("id", id).append("k", "u" + id % 3);
        fill(row, 2, random);
        writer.write(row);
      }
    }
  }

  private static String fields(int count, int depth, Random random) {
    return IntStream.range(0, count)
        .mapToObj(i -> field("f" + i, depth, random))
        .collect(Collectors.joining(" "));
  }

  private static String field(String name, int depth, Random random) {
    String repetition = random.nextInt(4) == 0 ? "required" : "optional";
    return switch (depth == 0 ? -1 : random.nextInt(9)) {
      case 0 ->
          "%s group %s { %s }"
              .formatted(repetition, name, fields(1 + random.nextInt(3), depth - 1, random));
      case 1 ->
          "%s group %s (LIST) { repeated group list { %s } }"
              .formatted(repetition, name, field("element", depth - 1, random));
      case 2 ->
          "%s group %s (LIST) { %s }"
              .formatted(repetition, name, leaf("repeated", "array", random));
      case 3 ->
          "%s group %s (MAP) { repeated group key_value { required int64 key; %s } }"
              .formatted(repetition, name, field("value", depth - 1, random));
      default -> leaf(repetition, name, random);
    };
  }

  private static String leaf(String repetition, String name, Random random) {
    String type = LEAVES.get(random.nextInt(LEAVES.size()));
    return "%s %s %s %s;"
        .formatted(
            repetition,
            StringUtils.substringBefore(type, " "),
            name,
            StringUtils.substringAfter(type, " "));
  }

  private static void fill(Group group, int firstField, Random random) {
    GroupType type = group.getType();
    for (int i = firstField; i < type.getFieldCount(); i++) {
      Type field = type.getType(i);
      int count =
          switch (field.getRepetition()) {
            case REQUIRED -> 1;
            case OPTIONAL -> Math.min(1, random.nextInt(4));
            case REPEATED -> random.nextInt(4);
          };
      for (; count > 0; count--) {
        if (field.getName().equals("key")) {
          group.add(i, random.nextLong());
        } else if (field.isPrimitive()) {
          add(group, i, field.asPrimitiveType(), random);
        } else {
          fill(group.addGroup(i), 0, random);
        }
      }
    }
  }

  private static void add(Group group, int field, PrimitiveType type, Random random) {
    int small = random.nextInt(200);
    boolean unsigned =
        String.valueOf(type.getLogicalTypeAnnotation()).matches("INTEGER.(32|64),false.");
    switch (type.getPrimitiveTypeName()) {
      case BOOLEAN -> group.add(field, random.nextBoolean());
      case FLOAT -> group.add(field, random.nextFloat());
      case DOUBLE -> group.add(field, random.nextGaussian());
      case INT32 -> group.add(field, unsigned ? random.nextInt() : small);
      case INT64 -> group.add(field, unsigned ? random.nextLong() : small * 1_000_003L);
      case BINARY -> group.add(field, "\"城" + small + "\"");
      case INT96 -> group.add(field, new NanoTime(2_458_000 + small, small * 1_000_003L));
      case FIXED_LEN_BYTE_ARRAY -> {
        byte[] bytes = new byte[type.getTypeLength()];
        random.nextBytes(bytes);
        bytes[0] = (byte) (small % 2 - 1);
        group.add(field, Binary.fromConstantByteArray(bytes));
      }
    }
  }
}
