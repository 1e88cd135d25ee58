package io.dimjoin.jobs.enrich;

import static org.apache.spark.sql.functions.expr;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.DimjoinException;
import io.dimjoin.cell.RowDecoder;
import io.dimjoin.jobs.bind.BoundJob;
import io.dimjoin.jobs.bind.BoundJoin;
import io.dimjoin.jobs.bind.BoundSql;
import io.dimjoin.load.RowKeys;
import io.dimjoin.spark.Names;
import io.dimjoin.spark.SparkInternals;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Passes a job's expressions through Spark's analyser, each over what the earlier ones gave. */
final class Typing {
  private final FactReader facts;
  private final List<String> mistakes = new ArrayList<>();
  private final Set<String> used = new LinkedHashSet<>();
  private final Set<String> unstableResults = new HashSet<>();
  private StructType flat = new StructType();

  Typing(FactReader facts) {
    this.facts = facts;
  }

  TypedJob type(BoundJob job, Map<String, Dimension> dimensions) {
    BoundSql where = job.where();
    if (where != null) {
      stable(where)
          .filter(type -> !type.equals(DataTypes.BooleanType))
          .ifPresent(
              type -> mistake(where, "It must be true or false, not " + type.simpleString() + "."));
    }
    List<DataType> keyTypes = new ArrayList<>();
    StructType results = new StructType();
    for (BoundJoin join : job.joins()) {
      String name = join.spec().name();
      DataType key =
          key(join.key(), Objects.requireNonNull(dimensions.get(join.spec().dimension())));
      keyTypes.add(key);
      for (DimensionColumn cell : join.cells()) {
        flat = flat.add(BoundJoin.cellColumn(name, cell.name()), RowDecoder.type(cell));
      }
      if (join.usesRawRowKey()) {
        flat = flat.add(BoundJoin.cellColumn(name, Dimension.ROW_KEY), TypedJob.rowKeyType(key));
      }
      for (BoundJoin.Result result : join.results()) {
        DataType type = result(result);
        results = results.add(result.name(), type);
        flat = flat.add(BoundJoin.resultColumn(result.name()), type);
      }
    }
    if (!mistakes.isEmpty()) {
      throw DimjoinException.invalid(String.join("\n", mistakes));
    }
    return new TypedJob(job, facts, keyTypes, results, used);
  }

  private DataType key(BoundSql key, Dimension dimension) {
    DataType type = stable(key).orElse(DataTypes.StringType);
    try {
      RowKeys.check(type, dimension);
    } catch (DimjoinException e) {
      mistake(key, e.getMessage());
    }
    return type;
  }

  private DataType result(BoundJoin.Result result) {
    Optional<Expression> value = analyse(result.value());
    if (value.isEmpty()) {
      // Casts to anything, so that later expressions do not repeat this mistake.
      return DataTypes.NullType;
    }
    if (isUnstable(value.get(), result.value())) {
      unstableResults.add(BoundJoin.resultColumn(result.name()));
    }
    DataType type = value.get().dataType();
    if (type.equals(DataTypes.NullType) || !new ParquetFileFormat().supportDataType(type)) {
      mistake(result.value(), "Parquet cannot hold %s. Cast it.".formatted(type.simpleString()));
    }
    return type;
  }

  private Optional<DataType> stable(BoundSql sql) {
    Optional<Expression> value = analyse(sql);
    if (value.isPresent() && isUnstable(value.get(), sql)) {
      mistake(sql, "It is evaluated twice, so it may not depend on chance or the clock.");
    }
    return value.map(Expression::dataType);
  }

  private boolean isUnstable(Expression value, BoundSql sql) {
    return !value.deterministic()
        || value.containsPattern(TreePattern.CURRENT_LIKE())
        || unstableResults.stream().anyMatch(name -> sql.sql().contains(Names.quote(name)));
  }

  private Optional<Expression> analyse(BoundSql sql) {
    for (String column : sql.factColumns()) {
      if (used.add(column)) {
        flat = flat.add(facts.schema().apply(column));
      }
    }
    try {
      Dataset<Row> typed =
          facts.spark().createDataFrame(List.<Row>of(), flat).select(expr(sql.sql()).as("value"));
      if (typed.queryExecution().analyzed() instanceof Project project
          && project.child() instanceof LocalRelation) {
        return Optional.of(SparkInternals.list(Expression.class, project, "projectList").get(0));
      }
      mistake(sql, "It must give one value for each row: no aggregate, window or generator.");
    } catch (DimjoinException e) {
      mistake(sql, e.getMessage());
    } catch (Exception e) {
      if (!(e instanceof AnalysisException analysis)) {
        throw e;
      }
      mistake(sql, analysis.message().lines().findFirst().orElse(""));
    }
    return Optional.empty();
  }

  private void mistake(BoundSql sql, String what) {
    mistakes.add("%s: \"%s\": %s".formatted(sql.source().origin(), sql.source().text(), what));
  }
}
