package io.dimjoin.jobs.enrich;

import io.dimjoin.ByteString;
import java.io.Serializable;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/**
 * What one join did to some fact rows. Tasks return tallies with their files, so a retried task is
 * counted once, as it is written once; an accumulator would not promise that.
 */
public final class Tally implements Serializable {
  private static final long serialVersionUID = 1L;

  /** How many distinct keys it takes to call a join or a cell dead. */
  public static final int EVIDENCE = 100;

  /** The fields of a joined row that {@link #count} reads: outcome, key, absent and bad cells. */
  static final int FIELDS = 4;

  // What became of a row at one join, as the outcome field gives it.
  static final int MATCHED = 0;
  static final int MISSED = 1;
  static final int NO_KEY = 2;
  static final int DROPPED_EARLIER = 3;

  private final long[] outcomes = new long[DROPPED_EARLIER + 1];
  private final BitSet unseenCells = new BitSet();
  // Keys are kept only for as long as they could be evidence, so a healthy join pays for none.
  private final Set<ByteString> missedKeys = new HashSet<>();
  private final Set<ByteString> matchedKeys = new HashSet<>();
  private long badCells;
  private @Nullable String firstBadCell;

  /**
   * @param cells how many the join selects
   */
  public Tally(int cells) {
    unseenCells.set(0, cells);
  }

  /**
   * Counts a row in each join's tally. The joins' fields follow each other from {@code first} on.
   */
  static void count(Tally[] joins, InternalRow row, int first) {
    for (int join = 0; join < joins.length; join++) {
      joins[join].count(row, first + join * FIELDS);
    }
  }

  private void count(InternalRow row, int first) {
    int outcome = row.getInt(first);
    outcomes[outcome]++;
    if (outcome == MATCHED) {
      if (!unseenCells.isEmpty()) {
        unseenCells.and(
            row.isNullAt(first + 2) ? new BitSet() : BitSet.valueOf(row.getBinary(first + 2)));
        keep(matchedKeys, row, first + 1);
      }
      if (!row.isNullAt(first + 3)) {
        badCells += row.getArray(first + 3).numElements();
        if (firstBadCell == null) {
          firstBadCell = row.getArray(first + 3).getUTF8String(0).toString();
        }
      }
    } else if (outcome == MISSED && matched() == 0) {
      keep(missedKeys, row, first + 1);
    }
  }

  private static void keep(Set<ByteString> keys, InternalRow row, int field) {
    if (keys.size() < EVIDENCE) {
      keys.add(ByteString.copyOf(row.getUTF8String(field).getBytes()));
    }
  }

  public void add(Tally other) {
    for (int i = 0; i < outcomes.length; i++) {
      outcomes[i] += other.outcomes[i];
    }
    unseenCells.and(other.unseenCells);
    if (missedKeys.size() < EVIDENCE) {
      missedKeys.addAll(other.missedKeys);
    }
    if (matchedKeys.size() < EVIDENCE) {
      matchedKeys.addAll(other.matchedKeys);
    }
    badCells += other.badCells;
    firstBadCell = firstBadCell != null ? firstBadCell : other.firstBadCell;
  }

  public long matched() {
    return outcomes[MATCHED];
  }

  public long missed() {
    return outcomes[MISSED];
  }

  public long noKey() {
    return outcomes[NO_KEY];
  }

  /** Counted once for each fact row that met them. */
  public long badCells() {
    return badCells;
  }

  public Optional<String> firstBadCell() {
    return Optional.ofNullable(firstBadCell);
  }

  /**
   * Distinct keys, sorted, where none at all matched: all of them, or {@link #EVIDENCE} at least.
   */
  public List<ByteString> keysIfNoneMatched() {
    return matched() > 0 ? List.of() : missedKeys.stream().sorted().toList();
  }

  /** Positions of the selected cells that no matched row has. */
  public List<Integer> unseenCells() {
    return unseenCells.stream().boxed().toList();
  }

  /**
   * Distinct matched keys behind {@link #unseenCells}: all of them, or {@link #EVIDENCE} at least.
   */
  public List<ByteString> keysLackingCells() {
    return matchedKeys.stream().sorted().toList();
  }
}
