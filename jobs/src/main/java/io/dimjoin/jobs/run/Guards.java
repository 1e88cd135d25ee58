package io.dimjoin.jobs.run;

import io.dimjoin.ByteString;
import io.dimjoin.CellAddress;
import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.hbase.DimensionTable;
import io.dimjoin.jobs.bind.BoundJoin;
import io.dimjoin.jobs.config.JoinSpec;
import io.dimjoin.jobs.enrich.Tally;
import io.dimjoin.jobs.report.Summary;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The checks that keep one join from publishing nulls in place of values. */
public record Guards(BoundJoin join, DimensionTable table) {
  private static final int KEYS_SHOWN = 3;
  private static final int ROWS_INSPECTED = 10;
  private static final int CELLS_SHOWN = 12;

  /** Why a unit with this tally is refused. */
  Optional<String> refuseUnit(Tally tally) {
    return refuseBadCells(tally).or(() -> refuseRate(tally));
  }

  public Optional<String> refuseBadCells(Tally tally) {
    return tally
        .firstBadCell()
        .filter(unused -> dimension().onBadCell() == Dimension.OnBadCell.FAIL)
        .map(
            cell ->
                named(
                    cell
                        + " Correct the cell or the column's type or encoding, or set on-bad-cell = as-null."));
  }

  public Optional<String> refuseRate(Tally tally) {
    Double least = join.spec().minMatchRates().get(JoinSpec.ANY_PARTITION);
    long keyed = tally.matched() + tally.missed();
    // Where no row has a key, none has matched: that must not pass for a good rate.
    double rate = keyed == 0 ? 0 : (double) tally.matched() / keyed;
    if (least == null
        || keyed + tally.noKey() < Math.max(1, join.spec().minRows())
        || rate >= least) {
      return Optional.empty();
    }
    return Optional.of(
        named(
            String.format(
                Locale.ROOT,
                "%,d of %,d rows with a key matched (%s), and min-match-rate is %s. Check the key, and that table '%s' is up to date.",
                tally.matched(),
                keyed,
                Summary.share(tally.matched(), Math.max(1, keyed)),
                least,
                dimension().table())));
  }

  /** Why a whole day with this tally is refused. */
  public Optional<String> refuseDay(Tally tally) {
    JoinSpec spec = join.spec();
    if (spec.minMatchRates().getOrDefault(JoinSpec.ANY_PARTITION, 1.0) == 0) {
      return Optional.empty();
    }
    List<ByteString> missed = tally.keysIfNoneMatched();
    if (missed.size() >= Tally.EVIDENCE
        && spec.type() != JoinSpec.Type.ANTI
        && spec.keys() == null) {
      return Optional.of(named(explainMisses(missed)));
    }
    List<DimensionColumn> unseen = unseenCells(tally).stream().filter(c -> !c.optional()).toList();
    if (!unseen.isEmpty() && tally.keysLackingCells().size() >= Tally.EVIDENCE) {
      return Optional.of(
          named(
              "none of the rows found in table '%s' has %s. They have: %s. Correct the cell's name, or mark the column optional."
                  .formatted(
                      dimension().table(), describe(unseen), cellsOf(tally.keysLackingCells()))));
    }
    return Optional.empty();
  }

  /** The selected cells that no matched row has. */
  public List<DimensionColumn> unseenCells(Tally tally) {
    return tally.matched() == 0
        ? List.of()
        : tally.unseenCells().stream().map(join.cells()::get).toList();
  }

  private String explainMisses(List<ByteString> missed) {
    String start =
        "none of its %d or more keys matched in table '%s'."
            .formatted(Tally.EVIDENCE, dimension().table());
    String cells = cellsOf(missed);
    if (!cells.isEmpty()) {
      List<DimensionColumn> declared =
          dimension().columns().stream()
              .filter(c -> !(c.cell() instanceof CellAddress.RowKey))
              .toList();
      return "%s The rows exist, but %s was never seen in them. They have: %s. Correct the cell's name."
          .formatted(start, describe(declared), cells);
    }
    List<byte[]> present = table.anyKeys(KEYS_SHOWN);
    return "%s\n  keys asked for:    %s\n  keys in the table: %s\nCorrect the join's key, or set min-match-rate = 0 if this is expected."
        .formatted(
            start,
            quote(missed.stream()),
            present.isEmpty()
                ? "none: it is empty"
                : quote(present.stream().map(ByteString::copyOf)));
  }

  /** The names of the cells that the first few of these rows really have. */
  private String cellsOf(List<ByteString> keys) {
    return keys.stream()
        .limit(ROWS_INSPECTED)
        .map(key -> table.wholeRow(key.toBytes()))
        .filter(row -> !row.isEmpty())
        .flatMap(row -> Arrays.stream(row.rawCells()))
        .map(cell -> CellAddress.Cell.of(cell).toString())
        .distinct()
        .limit(CELLS_SHOWN)
        .collect(Collectors.joining(", "));
  }

  public static String describe(List<DimensionColumn> columns) {
    return columns.stream()
        .map(column -> "%s (column %s)".formatted(column.cell(), column.name()))
        .collect(Collectors.joining(" or "));
  }

  private static String quote(Stream<ByteString> keys) {
    return keys.limit(KEYS_SHOWN).map(key -> "'" + key + "'").collect(Collectors.joining(", "));
  }

  private String named(String problem) {
    return "join '%s': %s".formatted(join.spec().name(), problem);
  }

  private Dimension dimension() {
    return table.source().dimension();
  }
}
