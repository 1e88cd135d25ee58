package io.dimjoin.jobs.iceberg;

import io.dimjoin.jobs.Dimjoin;
import io.dimjoin.jobs.Report;
import io.dimjoin.jobs.Report.UnitReport;
import io.dimjoin.testing.IcebergTables;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.avro.Avro;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.avro.DataWriter;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Gives an Iceberg table a random history of writes, deletes and schema changes, and enriches it.
 * Iceberg's own Spark reader is the judge of both the facts and the output. It needs no test
 * library, so that it also runs on other releases of Spark and Iceberg.
 */
public final class RandomTables {
  private static final List<String> TYPES =
      List.of(
          "int",
          "bigint",
          "float",
          "double",
          "boolean",
          "string",
          "binary",
          "date",
          "timestamp",
          "timestamp_ntz",
          "decimal(5,2)",
          "decimal(14,2)",
          "decimal(30,4)");
  private static final List<String> SPECS =
      List.of(
          "app, day",
          "days(ts)",
          "app, days(ts), bucket(2, id)",
          "day, truncate(1, app)",
          "hours(ts)");
  private static final int ROWS = 24;

  private enum Target {
    NEW_TABLE,
    IN_PLACE,
    DIRECTORY
  }

  private final SparkSession spark;
  private final Random random;
  private final Path folder;
  private final String facts;
  private final String spec;
  private final Target target;
  private final List<String> history = new ArrayList<>();
  private final Set<String> seen;
  private String key = "user";
  private int names;
  private int rows;

  private RandomTables(
      SparkSession spark, String catalog, Path folder, long seed, Set<String> seen) {
    this.spark = spark;
    this.random = new Random(seed * 7919);
    this.folder = folder.resolve(catalog + seed);
    this.facts = catalog + ".db.facts_" + seed;
    this.target = Target.values()[(int) (seed % 3)];
    this.spec = SPECS.get((int) (seed % SPECS.size()));
    this.seen = seen;
  }

  /** Arguments: the first seed, the number of tables, and the newest format version to use. */
  public static void main(String[] arguments) throws IOException {
    Path folder = Files.createTempDirectory("iceberg");
    SparkSession.Builder builder =
        SparkSession.builder()
            .config("spark.sql.session.timeZone", "UTC")
            .config("spark.sql.shuffle.partitions", "1")
            .config(
                "spark.hadoop.javax.jdo.option.ConnectionURL",
                "jdbc:derby:memory:iceberg;create=true")
            .config("spark.hadoop.datanucleus.schema.autoCreateAll", "true")
            .config("spark.hadoop.hive.metastore.schema.verification", "false")
            // Iceberg asks for this setting on Hive 2, which compares columns by position.
            .config("spark.hadoop.hive.metastore.disallow.incompatible.col.type.changes", "false")
            .config("spark.hadoop.iceberg.engine.hive.lock-enabled", "false")
            .config("spark.sql.warehouse.dir", folder.resolve("hive").toString());
    IcebergTables.settings("files", folder.resolve("files").toString()).forEach(builder::config);
    IcebergTables.settings("hive", folder.resolve("hive").toString()).forEach(builder::config);
    SparkSession spark = builder.config("spark.sql.catalog.hive.type", "hive").getOrCreate();
    spark.sql("create namespace hive.db");
    Set<String> seen = new TreeSet<>();
    long first = Long.parseLong(arguments[0]);
    for (long seed = first; seed < first + Long.parseLong(arguments[1]); seed++) {
      int version = seed / 2 % 2 == 0 ? Integer.parseInt(arguments[2]) : 2;
      check(spark, seed % 2 == 0 ? "files" : "hive", folder, seed, version, seen);
    }
    System.out.printf(
        "Spark %s, Iceberg %s: %s%n",
        spark.version(), org.apache.iceberg.IcebergBuild.version(), seen);
    spark.stop();
  }

  /**
   * @param seen receives the kinds of changes that were made, and the writers that ran
   */
  static void check(
      SparkSession spark, String catalog, Path folder, long seed, int version, Set<String> seen) {
    RandomTables table = new RandomTables(spark, catalog, folder, seed, seen);
    try {
      table.check(version);
    } catch (Exception | AssertionError e) {
      throw new AssertionError(
          "Seed %d, to %s, after:%n%s"
              .formatted(seed, table.target, String.join("\n", table.history)),
          e);
    }
  }

  private void check(int version) throws IOException {
    sql(
        "create table %s (id bigint not null, app string, day string, ts timestamp, visit struct<user: string, other: string>, %s) using iceberg partitioned by (%s) tblproperties ('format-version' = %d, 'write.delete.mode' = 'merge-on-read')",
        facts,
        IntStream.range(0, 4)
            .mapToObj(i -> newName() + " " + type(2))
            .collect(Collectors.joining(", ")),
        spec,
        version);
    insert("parquet");
    List<Integer> changes = new ArrayList<>(IntStream.range(0, 10).boxed().toList());
    Collections.shuffle(changes, random);
    for (int change : changes.subList(0, 5)) {
      change(change);
    }
    enrich("first");
    // An output cannot follow every change of its facts, but a table follows its own.
    for (int change : target == Target.IN_PLACE ? changes.subList(5, 8) : List.of(1)) {
      change(change);
    }
    enrich("second");
  }

  private void change(int kind) throws IOException {
    switch (kind) {
      case 0 -> insert("parquet");
      case 1 -> insert("orc");
      case 2 -> insert("avro");
      case 3 -> {
        seen.add("position deletes");
        sql("delete from %s where id %% 7 = %d", facts, random.nextInt(7));
      }
      case 4 -> deleteByEquality();
      case 5 -> {
        seen.add("rename");
        // The key takes the name of its sibling.
        String sibling = key.equals("user") ? "other" : "user";
        sql("alter table %s rename column visit.%s to spare", facts, sibling);
        sql("alter table %s rename column visit.%s to %s", facts, key, sibling);
        sql("alter table %s rename column visit.spare to %s", facts, key);
        key = sibling;
        sql("alter table %s rename column %s to %s", facts, anyField(), newName());
        sql("alter table %s rename column %s to %s", facts, anyField(), newName());
      }
      case 6 -> {
        seen.add("drop and add");
        String field = anyField();
        sql("alter table %s add column %s int", facts, field.replaceFirst("\\w+$", newName()));
        sql("alter table %s drop column %s", facts, field);
        sql("alter table %s add column %s %s", facts, field, type(1));
        insert("parquet");
      }
      case 7 -> {
        seen.add("widen");
        String name = newName();
        sql(
            "alter table %s add columns (%s int, %s_f struct<x: float, y: decimal(5,2)>)",
            facts, name, name);
        insert("parquet");
        sql("alter table %s alter column %s type bigint", facts, name);
        sql("alter table %s alter column %s_f.x type double", facts, name);
        sql("alter table %s alter column %s_f.y type decimal(20,2)", facts, name);
      }
      case 8 -> {
        seen.add("new spec");
        history.add("add the partition field bucket(2, app)");
        table().updateSpec().addField(Expressions.bucket("app", 2)).commit();
        insert("parquet");
      }
      default -> {
        seen.add("compaction");
        history.add("compact and expire");
        IcebergTables.compact(spark, facts);
        IcebergTables.expire(spark, facts);
      }
    }
  }

  private Table table() {
    return IcebergTables.load(spark, facts);
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation is not on the class path.
  private void sql(String format, Object... arguments) {
    String statement = format.formatted(arguments);
    history.add(statement);
    spark.sql(statement);
  }

  private String newName() {
    return "c" + ++names;
  }

  /** One of the random columns, or a field inside one. */
  private String anyField() {
    Schema schema = table().schema();
    List<String> fields =
        schema.idToName().values().stream()
            .filter(name -> name.matches("(.*\\.)?c\\d+"))
            .sorted()
            .toList();
    return fields.get(random.nextInt(fields.size()));
  }

  private String type(int depth) {
    return switch (depth == 0 ? 3 : random.nextInt(6)) {
      case 0 ->
          "struct<%s: %s, %s: %s>"
              .formatted(newName(), type(depth - 1), newName(), type(depth - 1));
      case 1 -> "array<%s>".formatted(type(depth - 1));
      case 2 -> "map<string, %s>".formatted(type(depth - 1));
      default -> TYPES.get(random.nextInt(TYPES.size()));
    };
  }

  private void insert(String format) {
    seen.add(format);
    table().updateProperties().set("write.format.default", format).commit();
    List<String> values = new ArrayList<>();
    for (StructField column : spark.table(facts).schema().fields()) {
      values.add(
          switch (column.name()) {
            case "id" -> "id";
            case "app" ->
                target == Target.DIRECTORY
                    ? "array('a/1', 'b', null)[int(id % 3)]"
                    : "array('a/1', '', null)[int(id % 3)]";
            case "day" -> "concat('2018030', 1 + id % 2)";
            case "ts" ->
                "timestamp '2018-03-01 00:00:00' + make_dt_interval(int(id % 2), int(id div 2 % 2 * 23), 59)";
            case "visit" ->
                "struct(%s)"
                    .formatted(
                        Stream.of(((StructType) column.dataType()).fieldNames())
                            .map(
                                name ->
                                    (name.equals(key) ? "concat('u', id % 5)" : "'u0'")
                                        + " as "
                                        + name)
                            .collect(Collectors.joining(", ")));
            default -> value(column.dataType());
          });
    }
    history.add("as " + format);
    sql(
        "insert into %s select %s from range(%d, %d, 1, 1)",
        facts, String.join(", ", values), rows, rows + ROWS);
    rows += ROWS;
    table().updateProperties().set("write.format.default", "parquet").commit();
  }

  private String value(DataType type) {
    String number = "pmod(hash(id, %d), 90)".formatted(random.nextInt(1000));
    String value;
    if (type instanceof StructType struct) {
      value =
          Stream.of(struct.fields())
              .map(field -> value(field.dataType()) + " as " + field.name())
              .collect(Collectors.joining(", ", "struct(", ")"));
    } else if (type instanceof ArrayType array) {
      value =
          "slice(array(%s, %s), 1, %s %% 3)"
              .formatted(value(array.elementType()), value(array.elementType()), number);
    } else if (type instanceof MapType map) {
      value = "map(string(%s), %s)".formatted(number, value(map.valueType()));
    } else {
      String plain =
          switch (type.typeName()) {
            case "date", "timestamp", "timestamp_ntz" -> "date '1969-12-01' + " + number;
            case "binary" -> "string(" + number + ")";
            case "boolean" -> number + " > 40";
            case "float", "double" -> "if(%s = 1, double('NaN'), %1$s)".formatted(number);
            default -> number;
          };
      value = "cast(%s as %s)".formatted(plain, type.sql());
    }
    return "if(pmod(hash(id, %d), 5) = 0, null, %s)".formatted(random.nextInt(1000), value);
  }

  /** Spark writes no such deletes. Flink does. */
  private void deleteByEquality() throws IOException {
    seen.add("equality deletes");
    history.add("delete by equality");
    Table table = table();
    Schema ids = table.schema().select("id");
    RowDelta delta = table.newRowDelta();
    try (CloseableIterable<FileScanTask> files = table.newScan().planFiles()) {
      for (FileScanTask task : files) {
        EqualityDeleteWriter<GenericRecord> deletes =
            Avro.writeDeletes(
                    table
                        .io()
                        .newOutputFile(table.location() + "/data/" + UUID.randomUUID() + ".avro"))
                .createWriterFunc(DataWriter::create)
                .rowSchema(ids)
                .withSpec(task.spec())
                .withPartition(task.file().partition())
                .equalityFieldIds(ids.columns().get(0).fieldId())
                .buildEqualityWriter();
        try (deletes) {
          for (long id = 1; id < rows; id += 5) {
            GenericRecord row = GenericRecord.create(ids);
            row.set(0, id);
            deletes.write(row);
          }
        }
        delta.addDeletes(deletes.toDeleteFile());
      }
    }
    delta.commit();
  }

  private void enrich(String round) throws IOException {
    String dimension =
        "select concat('u', id) uid, concat('%s', id) city, array(id) tags, decimal(id) / 4 score, timestamp '1500-01-01' since from range(4)"
            .formatted(round);
    String output = target == Target.IN_PLACE ? facts : facts + "_out";
    Path job = Files.createDirectories(folder).resolve("job.conf");
    Files.writeString(
        job,
        """
        fact { table = %s, day-column = %s }
        dimensions.users { query = "%s", key = uid }
        joins = [{ dimension = users, key = "visit.%s", select = [city, tags, score, since] }]
        output.%s = "%s"
        """
            .formatted(
                facts,
                spec.contains("(ts)") ? "ts" : "day",
                dimension,
                key,
                target == Target.DIRECTORY ? "path" : "table",
                target == Target.DIRECTORY ? folder.resolve("out") : output));
    Dataset<Row> joined =
        spark
            .table(facts)
            .drop("city", "tags", "score", "since")
            .join(
                spark.sql(dimension),
                org.apache.spark.sql.functions.expr("uid = visit." + key),
                "left")
            .drop("uid");
    Dataset<Row> expected = spark.createDataFrame(joined.collectAsList(), joined.schema());
    history.add("enrich");
    // Deleted rows and dropped columns are losses, and these are meant.
    Report report =
        Dimjoin.on(spark).job(job.toString()).from("20180301").to("20180302").acceptLoss().run();
    report.units().stream().map(UnitReport::writers).forEach(seen::addAll);

    Dataset<Row> actual =
        target == Target.DIRECTORY ? directory(expected.schema()) : spark.table(output);
    compare(expected, actual, "true");
    if (target != Target.DIRECTORY) {
      List<String> filters =
          new ArrayList<>(
              List.of(
                  "city = '%s1'".formatted(round),
                  "city is null or score > 0.3",
                  "app = '' and id > 9"));
      List<NestedField> plain =
          table().schema().columns().stream()
              .filter(column -> column.type().isPrimitiveType() && column.name().matches("c\\d+"))
              .toList();
      for (NestedField column : plain) {
        filters.add(column.name() + " is null");
        if (column.type().toString().matches("int|long|double|float|decimal.*")) {
          filters.add(column.name() + " < 20");
        }
      }
      Collections.shuffle(filters.subList(2, filters.size()), random);
      filters.stream().limit(4).forEach(filter -> compare(expected, actual, filter));
    }
    history.add("enrich only what has changed");
    Report again =
        Dimjoin.on(spark).job(job.toString()).from("20180301").to("20180302").onlyChanged().run();
    if (again.units().stream().anyMatch(unit -> !unit.state().equals("skipped"))) {
      throw new AssertionError("Not all units were done: " + again.units());
    }
  }

  private Dataset<Row> directory(StructType columns) {
    return spark
        .read()
        .schema(columns)
        .option("datetimeRebaseMode", "CORRECTED")
        .parquet(folder.resolve("out").toString());
  }

  private static void compare(Dataset<Row> expected, Dataset<Row> actual, String filter) {
    String row = "to_json(struct(%s))".formatted(String.join(", ", expected.columns()));
    List<String> wanted = TextRows.lines(expected.where(filter).selectExpr(row));
    List<String> found = TextRows.lines(actual.where(filter).selectExpr(row));
    if (!found.equals(wanted)) {
      throw new AssertionError(
          "Where %s, %d rows came for %d. Missing: %s%nUnexpected: %s"
              .formatted(
                  filter,
                  found.size(),
                  wanted.size(),
                  wanted.stream().filter(line -> !found.contains(line)).findFirst(),
                  found.stream().filter(line -> !wanted.contains(line)).findFirst()));
    }
  }
}
