package io.dimjoin.jobs.inspect;

import static org.apache.spark.sql.functions.lit;

import io.dimjoin.ByteString;
import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.bind.BoundJoin;
import io.dimjoin.jobs.enrich.FactReader;
import io.dimjoin.jobs.enrich.Loads;
import io.dimjoin.jobs.enrich.TypedJob;
import io.dimjoin.jobs.report.Steps;
import io.dimjoin.jobs.run.Plan;
import io.dimjoin.jobs.run.Request;
import io.dimjoin.jobs.run.Workspace;
import io.dimjoin.jobs.source.FactSource;
import io.dimjoin.jobs.source.PartitionFilter;
import java.time.LocalDate;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataType;

/** {@code lookup --fact}: the row keys that the job's joins would make of one fact row. */
public final class FactKeys {
  private FactKeys() {}

  /**
   * @param values as typed, by column; each is cast to its column's type
   * @return the key of each join of the dimension, by the join's name; empty for no key
   */
  public static Map<String, Optional<ByteString>> of(
      Workspace workspace, LocalDate day, String dimension, Map<String, String> values) {
    TypedJob job = workspace.type(facts(workspace, day), day).withoutWhere();
    Map<String, String> given = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    given.put(workspace.job().fact().dayColumn(), workspace.job().fact().spell(day));
    given.putAll(values);
    Dataset<Row> row = row(job, given);
    Map<String, Optional<ByteString>> keys = new LinkedHashMap<>();
    try (Loads loads = new Loads(job, workspace.dimensions(day), workspace.loader(), new Steps())) {
      List<BoundJoin> joins = job.bound().joins();
      for (int join = 0; join < joins.size(); join++) {
        if (joins.get(join).spec().dimension().equals(dimension)) {
          requireGiven(joins.get(join), given.keySet());
          keys.put(joins.get(join).spec().name(), loads.keyOfOnlyRow(row, join));
        }
      }
    }
    if (keys.isEmpty()) {
      throw DimjoinException.invalid(
          "No join uses dimension '%s', so --fact has no key to work out. Give row keys instead."
              .formatted(dimension));
    }
    return keys;
  }

  /** A key may depend on its column's type, which only a Hive table or a real file can tell. */
  private static FactReader facts(Workspace workspace, LocalDate day) {
    FactSource source = workspace.source(PartitionFilter.ALL);
    Plan plan = new Plan(workspace, source);
    if (source.declaredSchema().isEmpty()) {
      if (source.units(day).isEmpty()) {
        throw DimjoinException.inputMissing(
            "--fact takes the columns' types from a day's files, and %s has none for %s. Name another with --day."
                .formatted(source.identity(), day));
      }
      plan.survey(Request.of(day, PartitionFilter.ALL), units -> {});
    }
    return plan.facts();
  }

  private static void requireGiven(BoundJoin join, Set<String> given) {
    for (String column : join.key().factColumns()) {
      if (!given.contains(column)) {
        throw DimjoinException.invalid(
            "The key of join '%s' is %s. Add --fact %s=VALUE."
                .formatted(join.spec().name(), join.key().source().text(), column));
      }
    }
  }

  private static Dataset<Row> row(TypedJob job, Map<String, String> given) {
    Dataset<Row> row = job.facts().spark().range(1).toDF("_dimjoin row");
    for (String column : job.usedColumns()) {
      DataType type = job.facts().schema().apply(column).dataType();
      row = row.withColumn(column, lit(given.get(column)).cast(type));
      if (given.containsKey(column) && row.first().getAs(column) == null) {
        throw DimjoinException.invalid(
            "--fact %s=%s is not a %s.".formatted(column, given.get(column), type.simpleString()));
      }
    }
    return row;
  }
}
