package io.dimjoin.jobs.parquet;

import io.dimjoin.jobs.schema.TableSchema;
import java.io.Serializable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * How output files are made from source files of one kind.
 *
 * @param output every column of the output's files
 * @param copied the source column whose bytes each of these output columns takes
 * @param dropsRows whether rows are left out, so that the copied columns give values, not bytes
 */
public record WritePlan(StructType output, Map<String, String> copied, boolean dropsRows)
    implements Serializable {

  /** Which writer a plan calls for. */
  public enum Writer {
    SPLICE,
    REWRITE
  }

  /** Takes every column through the join and encodes it. */
  public static WritePlan rewrite(StructType output) {
    return new WritePlan(output, Map.of(), false);
  }

  /**
   * Copies each column that can be copied safely. Any other is encoded beside the new ones, so one
   * odd column costs only itself.
   *
   * @param passedThrough the output columns that are the facts' own
   * @param forHive whether Hive must be able to read the result
   */
  public static WritePlan splice(
      StructType output, Set<String> passedThrough, FileTraits source, boolean forHive) {
    Map<String, StructField> inFile = new HashMap<>();
    for (StructField field : source.schema().fields()) {
      inFile.put(field.name().toLowerCase(Locale.ROOT), field);
    }
    Map<String, String> copied = new HashMap<>();
    for (StructField wanted : output.fields()) {
      StructField field = inFile.get(wanted.name().toLowerCase(Locale.ROOT));
      if (field != null
          && passedThrough.contains(wanted.name())
          && TableSchema.sameLayout(field.dataType(), wanted.dataType())
          && !source.unsafeToCopy().contains(field.name())
          && !(forHive && source.integerDecimals().contains(field.name()))) {
        copied.put(wanted.name(), field.name());
      }
    }
    if (new WritePlan(output, copied, false).setsCalendar()
        && source.calendar() != Calendar.CURRENT) {
      copied.keySet().removeIf(name -> Calendar.concerns(output.apply(name).dataType()));
    }
    return new WritePlan(output, Map.copyOf(copied), false);
  }

  public WritePlan droppingRows() {
    return copied.isEmpty() ? this : new WritePlan(output, copied, true);
  }

  public Writer writer() {
    return copied.isEmpty() || dropsRows ? Writer.REWRITE : Writer.SPLICE;
  }

  /** The columns that the join must supply, in the output's order. */
  public StructType encoded() {
    List<StructField> fields =
        Arrays.stream(output.fields()).filter(field -> !copied.containsKey(field.name())).toList();
    return DataTypes.createStructType(fields);
  }

  /** Whether we encode dates or times, so that the footer must name our calendar. */
  boolean setsCalendar() {
    return Calendar.concerns(encoded());
  }
}
