package io.dimjoin.jobs.enrich;

import static io.dimjoin.spark.Names.column;
import static org.apache.spark.sql.functions.lit;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.analysis.BoundJoin;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.parquet.FileTraits;
import io.dimjoin.jobs.parquet.WritePlan;
import io.dimjoin.jobs.parquet.Writers;
import io.dimjoin.jobs.schema.TableSchema;
import io.dimjoin.load.LoadedDimension;
import io.dimjoin.spark.Packed;
import io.dimjoin.spark.Settings;
import io.dimjoin.spark.SparkInternals;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.SerializableConfiguration;

/** Joins fact files to their loaded dimensions and writes the result aside. */
public final class Enricher {
  /** A splicing task holds a row group's new columns, in up to this share of its memory. */
  private static final int SHARE_FOR_A_ROW_GROUP = 3;

  /** A size to use in place of that share. */
  private static final String SPLICE_MEMORY = "spark.dimjoin.splice.max-size";

  /** The least that a loaded row takes, before any value. */
  private static final int ROW_OVERHEAD = 48;

  /** What was made of one source file. */
  public record Enriched(FactFile source, WritePlan.Writer writer, List<Piece> pieces) {}

  private final TypedJob job;
  private final StructType output;
  private final boolean forHive;
  private final SparkSession spark;
  private final JavaSparkContext context;
  // By the output's name, in which a published column may differ from the job's in letter case.
  private final Map<String, StructField> kept = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private final Map<String, StructField> results = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  /**
   * @param output the output table's data columns; those that the job lacks are written as null
   */
  public Enricher(TypedJob job, StructType output, boolean forHive) {
    this.job = job;
    this.output = output;
    this.forHive = forHive;
    this.spark = job.facts().spark();
    this.context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    job.bound().keptColumns().forEach(name -> kept.put(name, job.facts().data().apply(name)));
    List.of(job.results().fields()).forEach(field -> results.put(field.name(), field));
  }

  /** Writes into the scratch directory, and proves that each file's every row was read once. */
  public Map<Path, Enriched> write(List<FactFile> files, Loads loads, Path scratch) {
    Map<FileTraits, WritePlan> plans = new HashMap<>();
    Map<WritePlan, List<FactFile>> byPlan = new LinkedHashMap<>();
    WritePlan rewrite = WritePlan.rewrite(output);
    long mostRows = mostRowsSpliced(loads);
    for (FactFile file : files) {
      WritePlan plan =
          file.footer().largestRowGroup() > mostRows
              ? rewrite
              : plans.computeIfAbsent(file.footer().traits(), this::plan);
      byPlan.computeIfAbsent(plan, unused -> new ArrayList<>()).add(file);
    }
    Map<Path, Enriched> enriched = new HashMap<>();
    List<FactFile> toRewrite = new ArrayList<>(byPlan.getOrDefault(rewrite, List.of()));
    byPlan.remove(rewrite);
    byPlan.forEach((plan, some) -> toRewrite.addAll(write(plan, some, loads, scratch, enriched)));
    if (!toRewrite.isEmpty()) {
      write(rewrite, toRewrite, loads, scratch, enriched);
    }
    return enriched;
  }

  /**
   * Returns the files that proved too large to splice. The estimate goes by the average row, which
   * knows nothing of a frequent key with a large row, or of what expressions make.
   */
  private List<FactFile> write(
      WritePlan plan,
      List<FactFile> files,
      Loads loads,
      Path scratch,
      Map<Path, Enriched> enriched) {
    Map<String, List<Piece>> pieces =
        write(plan, files, loads, scratch).stream()
            .sorted(Comparator.comparingLong(Piece::firstRow))
            .collect(Collectors.groupingBy(Piece::source));
    List<FactFile> overflowed = new ArrayList<>();
    for (FactFile file : files) {
      List<Piece> own = pieces.getOrDefault(file.sparkPath(), List.of());
      checkEveryRowOnce(file, own);
      if (own.stream().anyMatch(Piece::overflowed)) {
        overflowed.add(file);
      } else {
        enriched.put(file.path(), new Enriched(file, plan.writer(), own));
      }
    }
    return overflowed;
  }

  /** How such a file is written, memory allowing. */
  private WritePlan plan(FileTraits traits) {
    boolean dropsRows =
        job.bound().where() != null
            || job.bound().joins().stream().anyMatch(j -> j.spec().type() != JoinSpec.Type.LEFT);
    WritePlan splice = WritePlan.splice(output, kept.keySet(), traits, forHive);
    return dropsRows ? splice.droppingRows() : splice;
  }

  /** The splice writer cannot start a row group of its own when memory runs short. */
  private long mostBytesSpliced() {
    int tasks =
        context.isLocal()
            ? context.defaultParallelism()
            : context.getConf().getInt("spark.executor.cores", 1);
    long share = Settings.executorHeap(context.sc()) / tasks / SHARE_FOR_A_ROW_GROUP;
    return Settings.size(spark, SPLICE_MEMORY, share);
  }

  private long mostRowsSpliced(Loads loads) {
    long rowBytes =
        loads.byJoin().values().stream()
            .mapToLong(load -> load.stats().bytes() / Math.max(1, load.stats().rows()))
            .map(bytes -> Math.max(1, bytes - ROW_OVERHEAD))
            .sum();
    return mostBytesSpliced() / Math.max(1, rowBytes);
  }

  private List<Piece> write(WritePlan plan, List<FactFile> files, Loads loads, Path scratch) {
    Broadcast<SerializableConfiguration> conf;
    try {
      conf = context.broadcast(new SerializableConfiguration(Writers.configure(spark, plan)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    List<Integer> cells = job.bound().cellCounts();
    WriteTask task = new WriteTask(plan, cells, mostBytesSpliced(), scratch.toUri(), conf);
    return SparkInternals.execute(
        rows(plan, files, loads),
        "join and write",
        rows ->
            rows.mapPartitions(task::run).collect().stream()
                .map(packed -> Packed.unpack(packed, Piece.class))
                .toList());
  }

  /** Lays the rows out as {@link WriteTask} reads them. */
  private Dataset<Row> rows(WritePlan plan, List<FactFile> files, Loads loads) {
    Set<String> read = new HashSet<>(job.usedColumns());
    List<Column> columns = new ArrayList<>();
    for (StructField field : plan.encoded().fields()) {
      StructField result = results.get(field.name());
      StructField own = kept.get(field.name());
      if (result != null) {
        String name = BoundJoin.resultColumn(result.name());
        columns.add(TableSchema.conform(name, result.dataType(), field.dataType()));
      } else if (own != null) {
        read.add(own.name());
        columns.add(TableSchema.conform(own.name(), own.dataType(), field.dataType()));
      } else {
        columns.add(lit(null).cast(field.dataType()));
      }
    }
    Joined joined = new Joined(job, job.facts().read(files, read), loads.byJoin());
    columns.addAll(
        List.of(
            column(FactReader.FILE),
            column(FactReader.FILE_LENGTH),
            column(FactReader.ROW),
            joined.kept()));
    loads.byJoin().keySet().forEach(join -> columns.addAll(joined.tallied(join)));
    Dataset<Row> rows = joined.rows();
    if (!loads.byJoin().values().stream().allMatch(LoadedDimension::isBroadcast)) {
      // Only the columns being encoded were shuffled. Back in order, they can still be spliced.
      rows =
          rows.repartition(column(FactReader.FILE), column(FactReader.SPLIT))
              .sortWithinPartitions(column(FactReader.FILE), column(FactReader.ROW));
    }
    return rows.select(columns.toArray(Column[]::new));
  }

  private static void checkEveryRowOnce(FactFile file, List<Piece> pieces) {
    long rows = file.footer().rows();
    long read = pieces.stream().mapToLong(Piece::rowsRead).sum();
    long expectedSum = rows % 2 == 0 ? rows / 2 * (rows - 1) : (rows - 1) / 2 * rows;
    if (read != rows || pieces.stream().mapToLong(Piece::indexSum).sum() != expectedSum) {
      throw DimjoinException.unavailable(
          "%s had %,d rows when the run was planned, but %,d were read. Run again once it is complete."
              .formatted(file.path(), rows, read),
          null);
    }
  }
}
