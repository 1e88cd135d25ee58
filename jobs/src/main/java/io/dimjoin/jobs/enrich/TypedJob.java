package io.dimjoin.jobs.enrich;

import io.dimjoin.jobs.analysis.BoundJob;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** An analyzed job, and the reader of the facts whose columns it was analyzed for. */
record TypedJob(BoundJob bound, FactReader facts) {

  /** The columns that the joins add. */
  StructType results() {
    return bound.results();
  }

  /** The fact columns that any expression reads. */
  Set<String> usedColumns() {
    return bound.usedColumns();
  }

  /** The data columns that this job writes: the facts' that are kept, then the joins'. */
  StructType output() {
    List<StructField> fields = new ArrayList<>();
    bound.keptColumns().forEach(name -> fields.add(facts.data().apply(name)));
    fields.addAll(List.of(results().fields()));
    return DataTypes.createStructType(fields);
  }

  /** This job as if it had no {@code fact.where}. */
  TypedJob withoutWhere() {
    return new TypedJob(
        new BoundJob(
            bound.keptColumns(),
            null,
            bound.joins(),
            bound.keyTypes(),
            results(),
            bound.randomResults()),
        facts);
  }
}
