package io.dimjoin.jobs.cli;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.struct;
import static org.apache.spark.sql.functions.to_json;

import io.dimjoin.internal.SparkInternals;
import java.io.PrintWriter;
import java.util.Iterator;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.command.ExplainCommand;

/** How {@code dimjoin sql} prints a result. */
enum QueryOutput {
  TABLE,
  JSON;

  /**
   * A table is held in memory, to compute its column widths. Spark adds a note if there are more
   * rows.
   */
  private static final int MOST_TABLE_ROWS = 10_000;

  void print(Dataset<Row> result, PrintWriter out) {
    if (result.schema().isEmpty()) {
      return;
    }
    if (this == JSON) {
      Iterator<Row> lines =
          result
              .select(to_json(struct(col("*")), Map.of("ignoreNullFields", "false")))
              .toLocalIterator();
      // An error means that the reader has closed the pipe, as head does.
      while (lines.hasNext() && !out.checkError()) {
        out.println(lines.next().getString(0));
      }
    } else if (result.queryExecution().logical() instanceof ExplainCommand) {
      out.println(result.first().getString(0).stripTrailing());
    } else {
      out.println(
          SparkInternals.call(result, "showString", MOST_TABLE_ROWS, 0, false)
              .toString()
              .stripTrailing());
    }
  }
}
