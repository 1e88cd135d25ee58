package io.dimjoin.load;

import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.HBaseSettings;
import io.dimjoin.spark.Names;
import java.util.Collection;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructField;

/**
 * Reads from HBase just the rows that a set of keys names: distinct, sorted and batched, on the
 * executors. Lives on the driver, and is not thread-safe.
 */
public final class DimensionLoader implements AutoCloseable {
  final LookupLoader lookups;

  /** A loader that broadcasts as much as the driver and the executors can safely hold. */
  public DimensionLoader(SparkSession spark, HBaseSettings hbase) {
    this(spark, hbase, Long.MAX_VALUE);
  }

  /**
   * A loader that broadcasts less than it safely could.
   *
   * @param maxBroadcastBytes found rows beyond this stay on the executors, and their join shuffles
   */
  public DimensionLoader(SparkSession spark, HBaseSettings hbase, long maxBroadcastBytes) {
    this.lookups = new LookupLoader(spark, hbase, maxBroadcastBytes);
  }

  /** Loads the rows named by a Dataset of one column: a string, binary or a whole number. */
  public LoadedDimension load(Dimension dimension, Dataset<Row> keys) {
    StructField[] fields = keys.schema().fields();
    if (fields.length != 1) {
      throw DimjoinException.invalid(
          "The keys must be one column, not %s. Select the key alone."
              .formatted(List.of(keys.columns())));
    }
    Lookup lookup = Lookup.of(dimension);
    Dataset<Row> rowKeys =
        keys.select(RowKeys.of(Names.column(fields[0].name()), fields[0].dataType(), dimension));
    // A dead HBase is found before the pass over the facts.
    lookups.table(dimension);
    try (KeySets sets = KeySets.collect(rowKeys)) {
      return lookups.loadOnce(lookup, sets.column(0));
    }
  }

  /** Loads the rows named by strings, byte arrays or whole numbers. */
  public LoadedDimension load(Dimension dimension, Collection<?> keys) {
    return lookups.loadOnce(Lookup.of(dimension), KeySet.of(keys, dimension.text().charset()));
  }

  @Override
  public void close() {
    lookups.close();
  }
}
