package io.dimjoin.jobs.enrich;

import io.dimjoin.Dimension;
import io.dimjoin.jobs.bind.BoundJob;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
}
