package io.dimjoin.jobs.enrich;

import static io.dimjoin.spark.Names.column;
import static org.apache.spark.sql.functions.approx_count_distinct;

import io.dimjoin.load.LoadedDimension;
import io.dimjoin.spark.Packed;
import io.dimjoin.spark.SparkInternals;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;

/** Tries a job's joins on a few thousand fact rows, and writes nothing. */
public final class Sample {
  private static final int FILES = 20;
  private static final int ROWS = 4_000;

  /** What one join did in the sample. */
  public record Trial(Tally tally, LoadedDimension load) {}

  private final TypedJob job;
  private final Loads loads;
  private final List<FactFile> files;
  private final List<Trial> trials;

  /**
   * @param files at least one
   * @param loads empty; the caller closes it
   */
  public Sample(TypedJob job, List<FactFile> files, Loads loads) {
    this.job = job;
    this.loads = loads;
    this.files = files;
    int count = Math.min(FILES, files.size());
    List<FactFile> spread =
        IntStream.range(0, count).mapToObj(i -> files.get(i * files.size() / count)).toList();
    // By position and not by limit(), which could pick other rows on the second pass.
    Dataset<Row> rows =
        job.facts().read(spread, job.usedColumns()).where(column(FactReader.ROW).lt(ROWS / count));
    loads.loadSample(rows);
    this.trials = tally(new Joined(job, rows, loads.byJoin()));
  }

  private List<Trial> tally(Joined joined) {
    List<Integer> cells = job.bound().cellCounts();
    Column[] columns =
        loads.byJoin().keySet().stream()
            .flatMap(join -> joined.tallied(join).stream())
            .toArray(Column[]::new);
    List<byte[]> parts =
        SparkInternals.execute(
            joined.rows().select(columns),
            "try a sample",
            rows -> rows.mapPartitions(some -> count(some, cells)).collect());
    List<Trial> all = new ArrayList<>();
    for (LoadedDimension load : loads.byJoin().values()) {
      int join = all.size();
      Tally tally = new Tally(cells.get(join));
      parts.forEach(part -> tally.add(Packed.unpack(part, Tally[].class)[join]));
      all.add(new Trial(tally, load));
    }
    return all;
  }

  private static Iterator<byte[]> count(Iterator<InternalRow> rows, List<Integer> cells) {
    Tally[] tallies = cells.stream().map(Tally::new).toArray(Tally[]::new);
    rows.forEachRemaining(row -> Tally.count(tallies, row, 0));
    return List.of(Packed.pack(tallies)).iterator();
  }

  /** One for each join. */
  public List<Trial> trials() {
    return trials;
  }

  /**
   * Each join's distinct keys in all the files, roughly. Those that come straight from the facts
   * are counted; one that needs earlier joins is taken to grow as the largest of them does.
   */
  public List<Long> estimateKeys() {
    List<Integer> direct =
        IntStream.range(0, trials.size()).filter(j -> loads.needs(j).isEmpty()).boxed().toList();
    Dataset<Row> keys = loads.keys(job.facts().read(files, job.usedColumns()), direct);
    Row counts =
        keys.select(
                Arrays.stream(keys.columns())
                    .map(name -> approx_count_distinct(name, 0.02))
                    .toArray(Column[]::new))
            .first();
    List<Long> estimates = new ArrayList<>();
    for (int join = 0; join < trials.size(); join++) {
      long sampled = trials.get(join).load().stats().keys();
      double growth =
          loads.needs(join).stream()
              .mapToDouble(
                  j -> (double) estimates.get(j) / Math.max(1, trials.get(j).load().stats().keys()))
              .max()
              .orElse(1);
      if (job.bound().joins().get(join).spec().keys() != null) {
        estimates.add(sampled);
      } else {
        estimates.add(
            direct.contains(join)
                ? counts.getLong(direct.indexOf(join))
                : Math.round(sampled * growth));
      }
    }
    return estimates;
  }
}
