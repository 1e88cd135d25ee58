package io.dimjoin.jobs.enrich;

import static org.apache.spark.sql.functions.expr;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.cell.RowDecoder;
import io.dimjoin.jobs.bind.BoundJob;
import io.dimjoin.jobs.bind.BoundJoin;
import io.dimjoin.jobs.bind.BoundSql;
import io.dimjoin.load.RowKeys;
import io.dimjoin.spark.SparkInternals;
import java.util.ArrayList;
import java.util.Arrays;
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
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * A job whose every expression has passed Spark's analyser.
 *
 * @param keyTypes one for each join
 * @param results the columns that the joins add
 * @param usedColumns the fact columns that any expression reads
 */
public record TypedJob(
    BoundJob bound,
    FactReader facts,
    List<DataType> keyTypes,
    StructType results,
    Set<String> usedColumns) {

  /** Types the expressions on an empty table, and reports all their mistakes at once. */
  public static TypedJob of(BoundJob bound, FactReader facts, Map<String, Dimension> dimensions) {
    return new Typing(facts).type(bound, dimensions);
  }

  /** The data columns that this job writes: the facts' that are kept, then the joins'. */
  public StructType output() {
    List<StructField> fields = new ArrayList<>();
    bound.keptColumns().forEach(name -> fields.add(facts.data().apply(name)));
    fields.addAll(List.of(results.fields()));
    return DataTypes.createStructType(fields);
  }

  /** This job as if it had no {@code fact.where}. */
  public TypedJob withoutWhere() {
    BoundJob unfiltered = new BoundJob(bound.keptColumns(), null, bound.joins());
    return new TypedJob(unfiltered, facts, keyTypes, results, usedColumns);
  }

  /** The type of a raw {@code row_key}: bytes where the key is, else text. */
  static DataType rowKeyType(DataType key) {
    return key.equals(DataTypes.BinaryType) ? key : DataTypes.StringType;
  }

  private static final class Typing {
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
                type ->
                    mistake(where, "It must be true or false, not " + type.simpleString() + "."));
      }
      List<DataType> keyTypes = new ArrayList<>();
      StructType results = new StructType();
      for (BoundJoin join : job.joins()) {
        String name = join.spec().name();
        DataType key =
            key(join.key(), Objects.requireNonNull(dimensions.get(join.spec().dimension())));
        keyTypes.add(key);
        StructField[] cells = RowDecoder.schema(join.cells()).fields();
        for (StructField cell : Arrays.copyOfRange(cells, RowDecoder.FIRST_CELL, cells.length)) {
          flat = flat.add(BoundJoin.cellColumn(name, cell.name()), cell.dataType());
        }
        if (join.usesRawRowKey()) {
          flat = flat.add(BoundJoin.cellColumn(name, Dimension.ROW_KEY), rowKeyType(key));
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
          || unstableResults.stream().anyMatch(name -> sql.sql().contains("`" + name + "`"));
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
}
