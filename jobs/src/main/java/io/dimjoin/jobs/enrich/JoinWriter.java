package io.dimjoin.jobs.enrich;

import static io.dimjoin.internal.SqlNames.column;

import io.dimjoin.DimjoinException;
import io.dimjoin.internal.SparkInternals;
import io.dimjoin.internal.SparkSettings;
import io.dimjoin.jobs.analysis.BoundJob.BoundJoin;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.enrich.WriteTask.WrittenPart;
import io.dimjoin.jobs.parquet.WritePlan;
import io.dimjoin.jobs.schema.TableSchema;
import io.dimjoin.load.LoadedDimension;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.SerializableConfiguration;

/** Joins fact files to their loaded dimensions and writes the result to the staging directory. */
final class JoinWriter {
  /** A splicing task holds a row group's new columns, in up to this share of its memory. */
  private static final int SHARE_FOR_A_ROW_GROUP = 3;

  /** A size to use in place of that share. */
  private static final String SPLICE_MEMORY = "spark.dimjoin.splice.max-size";

  /** The output that was written for one source file. */
  record EnrichedFile(FactFile source, List<WrittenPart> parts) {}

  private final TypedJob job;
  private final SparkSession spark;
  private final JavaSparkContext context;
  private final WritePlan plan;
  // By the output's name, in which a published column may differ from the job's in letter case.
  private final Map<String, StructField> results = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  /**
   * @param output the output table's data columns; those that the job lacks are written as null
   */
  JoinWriter(TypedJob job, StructType output, boolean forHive) {
    this.job = job;
    this.spark = job.facts().spark();
    this.context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    List.of(job.results().fields()).forEach(field -> results.put(field.name(), field));
    StructType facts = job.facts().data();
    boolean dropsRows =
        job.bound().where() != null
            || job.bound().joins().stream().anyMatch(j -> j.spec().type() != JoinSpec.Type.LEFT);
    this.plan =
        new WritePlan(
            output,
            only(output, results.keySet()),
            only(facts, Set.copyOf(job.bound().keptColumns())),
            only(facts, job.usedColumns()),
            dropsRows,
            forHive,
            WritePlan.timestampType(spark, forHive),
            SparkSettings.zone(spark),
            mostHeldBytes());
  }

  private static StructType only(StructType columns, Set<String> names) {
    return DataTypes.createStructType(
        Stream.of(columns.fields()).filter(field -> names.contains(field.name())).toList());
  }

  private long mostHeldBytes() {
    int tasks =
        context.isLocal()
            ? context.defaultParallelism()
            : context.getConf().getInt("spark.executor.cores", 1);
    long share = SparkSettings.executorHeap(context.sc()) / tasks / SHARE_FOR_A_ROW_GROUP;
    return SparkSettings.size(spark, SPLICE_MEMORY, share);
  }

  /**
   * Writes into the staging directory, and checks that each row of each file was read exactly once.
   */
  Map<Path, EnrichedFile> write(List<FactFile> files, DimensionLoads loads, Path staging) {
    Map<String, List<WrittenPart>> parts =
        writeParts(files, loads, staging).stream()
            .sorted(Comparator.comparingLong(WrittenPart::firstRow))
            .collect(Collectors.groupingBy(WrittenPart::source));
    Map<Path, EnrichedFile> enriched = new HashMap<>();
    for (FactFile file : files) {
      List<WrittenPart> own = parts.getOrDefault(file.sparkPath(), List.of());
      checkEveryRowOnce(file, own);
      enriched.put(file.path(), new EnrichedFile(file, own));
    }
    return enriched;
  }

  private List<WrittenPart> writeParts(List<FactFile> files, DimensionLoads loads, Path staging) {

    Broadcast<SerializableConfiguration> conf;
    try {
      conf = context.broadcast(new SerializableConfiguration(plan.writeSettings(spark)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    WriteTask task = new WriteTask(plan, job.bound().cellCounts(), staging.toUri(), conf);
    return SparkInternals.execute(
        rows(files, loads),
        "join and write",
        rows ->
            rows.mapPartitions(task::run).collect().stream()
                .map(packed -> SparkInternals.unpack(packed, WrittenPart.class))
                .toList());
  }

  /** The joined rows, with the fields in the order that {@link WriteTask} reads. */
  private Dataset<Row> rows(List<FactFile> files, DimensionLoads loads) {
    List<Column> columns = new ArrayList<>();
    for (StructField field : plan.added().fields()) {
      StructField result = Objects.requireNonNull(results.get(field.name()));
      String name = BoundJoin.resultColumn(result.name());
      // For Hive, a timestamp without a zone becomes an instant in the job's zone.
      boolean gainsZone =
          TableSchema.hasLocalTimestamp(result.dataType())
              && !TableSchema.hasLocalTimestamp(field.dataType());
      columns.add(
          gainsZone
              ? column(name).cast(field.dataType())
              : TableSchema.conform(name, result.dataType(), field.dataType()));
    }
    FactJoin joined = new FactJoin(job, job.facts().read(files, job.usedColumns()), loads.byJoin());
    columns.addAll(
        List.of(
            column(FactReader.FILE),
            column(FactReader.FILE_LENGTH),
            column(FactReader.ROW),
            joined.kept()));
    loads.byJoin().keySet().forEach(join -> columns.addAll(joined.counterFields(join)));
    Dataset<Row> rows = joined.rows();
    if (!loads.byJoin().values().stream().allMatch(LoadedDimension::isBroadcast)) {
      // Only the new columns were shuffled. Sorted into file order again, they can still be
      // spliced.
      rows =
          rows.repartition(column(FactReader.FILE), column(FactReader.SPLIT))
              .sortWithinPartitions(column(FactReader.FILE), column(FactReader.ROW));
    }
    return rows.select(columns.toArray(Column[]::new));
  }

  private static void checkEveryRowOnce(FactFile file, List<WrittenPart> parts) {
    long rows = file.footer().rows();
    long read = parts.stream().mapToLong(WrittenPart::rowsRead).sum();
    long expectedSum = rows % 2 == 0 ? rows / 2 * (rows - 1) : (rows - 1) / 2 * rows;
    if (read != rows || parts.stream().mapToLong(WrittenPart::indexSum).sum() != expectedSum) {
      throw DimjoinException.unavailable(
          "%s had %,d rows when the run was planned, but %,d were read. Run again once it is complete."
              .formatted(file.path(), rows, read),
          null);
    }
  }
}
