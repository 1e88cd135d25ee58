package io.dimjoin.jobs.enrich;

import static io.dimjoin.spark.Names.column;
import static java.util.stream.Collectors.groupingBy;
import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.lit;

import io.dimjoin.jobs.parquet.FileTraits;
import io.dimjoin.jobs.schema.TableSchema;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Reads exactly the pinned files as one table, whatever their schemas.
 *
 * @param data the table's data columns
 * @param partitions its partition columns, whose values come from the plan and never from a path
 */
public record FactReader(SparkSession spark, StructType data, StructType partitions) {
  static final String FILE = "_dimjoin file";
  static final String FILE_LENGTH = "_dimjoin file length";
  static final String SPLIT = "_dimjoin split";
  static final String ROW = "_dimjoin row";

  private static final String PARTITION_FILE = "_dimjoin partition's file";

  /** The data columns and then the partition columns. */
  public StructType schema() {
    return DataTypes.createStructType(
        Stream.of(data.fields(), partitions.fields()).flatMap(Arrays::stream).toList());
  }

  /** These columns, and those that say where each row lies. */
  Dataset<Row> read(List<FactFile> files, Collection<String> columns) {
    Set<String> wanted = Set.copyOf(columns);
    List<StructField> fields =
        Arrays.stream(data.fields()).filter(field -> wanted.contains(field.name())).toList();
    Dataset<Row> rows =
        files.stream()
            .collect(
                groupingBy(file -> file.footer().traits(), LinkedHashMap::new, Collectors.toList()))
            .entrySet()
            .stream()
            .map(alike -> read(alike.getKey(), alike.getValue(), fields))
            .reduce(Dataset::union)
            .orElseThrow();
    return Arrays.stream(partitions.fieldNames()).anyMatch(wanted::contains)
        ? withPartitions(rows, files)
        : rows;
  }

  /** Files are read as their own types and then cast: Spark 3.5 cannot widen while it reads. */
  private Dataset<Row> read(FileTraits traits, List<FactFile> files, List<StructField> wanted) {
    List<StructField> stored = new ArrayList<>();
    List<Column> columns = new ArrayList<>();
    for (StructField field : wanted) {
      Optional<StructField> inFile =
          Arrays.stream(traits.schema().fields())
              .filter(candidate -> candidate.name().equalsIgnoreCase(field.name()))
              .findFirst();
      inFile.ifPresent(stored::add);
      columns.add(
          inFile
              .map(found -> TableSchema.conform(found.name(), found.dataType(), field.dataType()))
              .orElseGet(() -> lit(null).cast(field.dataType()))
              .as(field.name()));
    }
    Dataset<Row> rows =
        reader(traits)
            .schema(DataTypes.createStructType(stored))
            .parquet(files.stream().map(file -> withoutGlobs(file.path())).toArray(String[]::new));
    Column metadata = rows.metadataColumn("_metadata");
    columns.add(metadata.getField("file_path").as(FILE));
    columns.add(metadata.getField("file_size").as(FILE_LENGTH));
    columns.add(metadata.getField("file_block_start").as(SPLIT));
    columns.add(metadata.getField("row_index").as(ROW));
    return rows.select(columns.toArray(Column[]::new));
  }

  private DataFrameReader reader(FileTraits traits) {
    DataFrameReader reader =
        spark
            .read()
            .option("ignoreMissingFiles", false)
            .option("ignoreCorruptFiles", false)
            // Keeps Spark from inferring partitions of its own.
            .option("recursiveFileLookup", true);
    for (String mode : List.of("datetimeRebaseMode", "int96RebaseMode")) {
      String chosen =
          spark.sessionState().conf().settings().get("spark.sql.parquet." + mode + "InRead");
      reader.option(mode, chosen != null ? chosen : traits.calendar().rebaseMode());
    }
    return reader;
  }

  /** A path as Spark's readers must be given it, since they take it for a pattern. */
  public static String withoutGlobs(Path path) {
    return path.toString().replaceAll("[\\\\*?\\[\\]{}]", "\\\\$0");
  }

  private Dataset<Row> withPartitions(Dataset<Row> rows, List<FactFile> files) {
    StructType text = new StructType().add(PARTITION_FILE, DataTypes.StringType);
    List<Column> typed = new ArrayList<>(List.of(column(PARTITION_FILE)));
    for (StructField field : partitions.fields()) {
      text = text.add(field.name(), DataTypes.StringType);
      typed.add(column(field.name()).cast(field.dataType()).as(field.name()));
    }
    List<Row> values =
        files.stream()
            .map(
                file ->
                    Stream.concat(Stream.of(file.sparkPath()), file.partition().values().stream()))
            .map(row -> RowFactory.create(row.toArray()))
            .toList();
    Dataset<Row> byFile = spark.createDataFrame(values, text).select(typed.toArray(Column[]::new));
    // Inner, so that a file whose name did not match would show as missing rows, not as nulls.
    return rows.join(broadcast(byFile), column(FILE).equalTo(column(PARTITION_FILE)))
        .drop(PARTITION_FILE);
  }
}
