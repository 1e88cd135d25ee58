package io.dimjoin.jobs.enrich;

import static io.dimjoin.internal.SqlNames.column;
import static java.util.Objects.requireNonNull;

import io.dimjoin.DimjoinException;
import io.dimjoin.internal.SparkInternals;
import io.dimjoin.jobs.analysis.BoundJob.BoundJoin;
import io.dimjoin.jobs.config.FactSpec;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.enrich.RunRequest.DayArgument;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** Applies a job's joins to a caller's Dataset, with the loader and the join that a run uses. */
public final class DatasetEnricher {
  private DatasetEnricher() {}

  /**
   * @param day null if no joined dimension differs from day to day
   */
  public static Dataset<Row> enrich(Job job, Dataset<Row> facts, @Nullable DayArgument day) {
    if (facts.isStreaming()) {
      throw DimjoinException.invalid(
          "enrich cannot read a stream's keys in advance. Call it in foreachBatch.");
    }
    SparkSession caller = facts.sparkSession();
    try (JobSession session = new JobSession(job, caller)) {
      StepTimer steps = new StepTimer();
      steps.endStart(caller, job.file());
      LocalDate date = day == null ? anyDay(job) : session.day(day);
      TypedJob typed = session.type(columnsOf(facts, job.fact(), session.spark()), date);
      steps.run("read HBase", () -> session.connectToDimensions(date));
      session.announceReads(typed, session.dimensions(date), Map.of());
      // The keys are read in one pass and joined in another, so both must see the same rows.
      Dataset<Row> fixed =
          steps.time("checkpoint", () -> inSession(session.spark(), checkpoint(facts)));
      // Not closed: the result is lazy. Spark frees the rows once nothing refers to them.
      DimensionLoads loads =
          new DimensionLoads(typed, session.dimensions(date), session.loader(), steps);
      return inSession(caller, results(typed, FactJoin.keptRows(typed, fixed, loads), facts));
    } catch (Exception e) {
      throw job.secrets().mask(JobFailures.explain(e));
    }
  }

  private static LocalDate anyDay(Job job) {
    for (JoinSpec join : job.joins()) {
      if (!requireNonNull(job.dimensions().get(join.dimension())).isSameEveryDay()) {
        throw DimjoinException.invalid(
            "Dimension '%s' differs from day to day. Call day() before enrich()."
                .formatted(join.dimension()));
      }
    }
    return LocalDate.EPOCH;
  }

  /** The job's partition columns are kept whatever {@code fact.select} lists, as in a run. */
  private static FactReader columnsOf(Dataset<Row> facts, FactSpec spec, SparkSession spark) {
    Set<String> partitions = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    partitions.addAll(Objects.requireNonNullElse(spec.partitionBy(), FactSpec.DEFAULT_PARTITIONS));
    partitions.addAll(spec.dayColumns());
    spec.drop().forEach(dropped -> partitions.remove(dropped.text()));
    Map<Boolean, List<StructField>> fields =
        Stream.of(facts.schema().fields())
            .collect(Collectors.partitioningBy(field -> partitions.contains(field.name())));
    return new FactReader(
        spark,
        DataTypes.createStructType(requireNonNull(fields.get(false))),
        DataTypes.createStructType(requireNonNull(fields.get(true))));
  }

  /** A local checkpoint is lost with its executor. The query then fails; it gives no wrong rows. */
  private static Dataset<Row> checkpoint(Dataset<Row> facts) {
    return facts.sparkSession().sparkContext().getCheckpointDir().isDefined()
        ? facts.checkpoint()
        : facts.localCheckpoint();
  }

  private static Dataset<Row> inSession(SparkSession spark, Dataset<Row> rows) {
    return SparkInternals.dataset(spark, rows.queryExecution().analyzed());
  }

  private static Dataset<Row> results(TypedJob job, Dataset<Row> joined, Dataset<Row> facts) {
    Set<String> kept = new HashSet<>(job.bound().keptColumns());
    kept.addAll(List.of(job.facts().partitions().fieldNames()));
    List<Column> columns = new ArrayList<>();
    Stream.of(facts.columns()).filter(kept::contains).forEach(name -> columns.add(column(name)));
    for (String name : job.results().fieldNames()) {
      columns.add(column(BoundJoin.resultColumn(name)).as(name));
    }
    return joined.select(columns.toArray(Column[]::new));
  }
}
