package io.dimjoin.jobs;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a run did, whether it succeeded or failed. Its JSON is a stored format, described in {@code
 * docs/reports.md}: add to it freely, but raise {@link #VERSION} before changing what is there.
 *
 * @param steps seconds spent in each
 */
public record Report(
    int version,
    String runId,
    String job,
    String verdict,
    int exitCode,
    @Nullable String message,
    boolean dryRun,
    String started,
    double seconds,
    @Nullable String from,
    @Nullable String to,
    @Nullable String output,
    long rowsRead,
    long rowsWritten,
    List<UnitReport> units,
    List<JoinReport> joins,
    List<Estimate> estimates,
    Map<String, Double> steps,
    List<String> notes)
    implements Serializable {

  /** The version of the JSON format. */
  public static final int VERSION = 1;

  /**
   * One unit of publishing.
   *
   * @param rows the rows written if it was published, the source's rows if it is planned, and else
   *     0
   * @param figures null unless its rows were joined
   * @param losses a line for each figure that is lower than in the replaced unit or on the day
   *     before
   */
  public record UnitReport(
      String unit,
      String day,
      String state,
      long rows,
      List<String> writers,
      @Nullable String reason,
      @Nullable Figures figures,
      List<String> losses)
      implements Serializable {}

  /** One join, over all the units that were joined, refused ones included. */
  public record JoinReport(
      String name,
      long matched,
      long missed,
      long noKey,
      long keys,
      long keysRead,
      long badCells,
      long bytesBroadcast,
      boolean shuffled,
      List<String> read,
      List<String> nullColumns)
      implements Serializable {}

  /** What a dry run expects of one join. */
  public record Estimate(String join, long keys, long reads, long bytesBroadcast)
      implements Serializable {}

  public String toJson() {
    try {
      return new ObjectMapper()
              .setDefaultPropertyInclusion(JsonInclude.Include.NON_NULL)
              .writerWithDefaultPrettyPrinter()
              .writeValueAsString(this)
          + "\n";
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
