package io.dimjoin.jobs.enrich;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.IntPredicate;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * Counts the distinct keys of several sets at once, such as all keys and the keys that were found.
 * For each set it keeps the {@link #KEPT} smallest hashes (the KMV estimator). So a smaller set is
 * counted exactly, a larger one to about 3%, and the count does not depend on how the rows were
 * split among tasks. The sets share one list of hashes, which keeps a task's result small.
 */
final class KeyCounter implements Serializable {
  private static final long serialVersionUID = 1L;

  static final int KEPT = 1024;

  /** A hash and its position fit in one positive long, which is quick to sort. */
  private static final int POSITION_BITS = 24;

  static final long HASHES = 1L << (Long.SIZE - 1 - POSITION_BITS);
  private static final int RECENT_SLOTS = 4096;

  private final int sets;

  /** For each set that is full, its largest kept hash. A larger one cannot change its count. */
  private final long[] limits;

  private final int[] counts;
  private long highestLimit = HASHES;
  private long[] hashes = new long[0];

  /** Bit {@code position * sets + set} says whether the hash at that position is in the set. */
  private BitSet members = new BitSet();

  private int size;
  private int sorted;
  private transient long @Nullable [] recent;

  KeyCounter(int sets) {
    this.sets = sets;
    this.counts = new int[sets];
    this.limits = new long[sets];
    Arrays.fill(limits, HASHES);
  }

  /** Never 0, which marks an empty slot. */
  static long hash(UTF8String key) {
    return Math.max(1, XXH64.hashUTF8String(key, 0) >>> (POSITION_BITS + 1));
  }

  /**
   * A quick test for each row: false for most keys that {@link #add} would not use.
   *
   * @param inSets differs between two rows of one key that put it in different sets
   */
  boolean wants(long hash, int inSets) {
    if (hash > highestLimit) {
      return false;
    }
    if (recent == null) {
      recent = new long[RECENT_SLOTS];
    }
    int slot = (int) hash & (RECENT_SLOTS - 1);
    long seen = hash ^ ((long) inSets << Integer.SIZE);
    boolean isNew = recent[slot] != seen;
    recent[slot] = seen;
    return isNew;
  }

  /** As {@link #wants}, for a key that is in just this set. */
  boolean wantsOnlyIn(long hash, int set) {
    return hash <= limits[set] && wants(hash, ~set);
  }

  /** A key that is added several times is in each set that it was ever added to. */
  void add(long hash, IntPredicate isIn) {
    int first = 0;
    while (first < sets && !(hash <= limits[first] && isIn.test(first))) {
      first++;
    }
    if (first == sets) {
      return;
    }
    if (size == hashes.length) {
      if (size >= 2 * Math.max(KEPT, sorted)) {
        compact();
      }
      hashes = Arrays.copyOf(hashes, Math.max(64, 2 * size));
    }
    for (int set = first; set < sets; set++) {
      if (isIn.test(set)) {
        members.set(size * sets + set);
      }
    }
    hashes[size++] = hash;
  }

  void addAll(KeyCounter other) {
    other.compact();
    for (int i = 0; i < other.size && other.hashes[i] <= highestLimit; i++) {
      int start = i * sets;
      add(other.hashes[i], set -> other.members.get(start + set));
    }
  }

  long count(int set) {
    compact();
    return counts[set] < KEPT
        ? counts[set]
        : Math.max(KEPT, Math.round((KEPT - 1.0) * HASHES / limits[set]));
  }

  /** Sorts the hashes, and drops repeats and those that no set needs. */
  private void compact() {
    if (sorted == size) {
      return;
    }
    long[] order = new long[size];
    Arrays.setAll(order, position -> hashes[position] << POSITION_BITS | position);
    Arrays.sort(order);
    BitSet before = members;
    members = new BitSet();
    Arrays.fill(counts, 0);
    size = 0;
    for (int from = 0, to; from < order.length; from = to) {
      long hash = order[from] >>> POSITION_BITS;
      boolean needed = false;
      for (to = from; to < order.length && order[to] >>> POSITION_BITS == hash; to++) {
        int start = (int) (order[to] & ((1 << POSITION_BITS) - 1)) * sets;
        for (int set = 0; set < sets; set++) {
          if (counts[set] < KEPT && before.get(start + set) && !members.get(size * sets + set)) {
            needed = true;
            members.set(size * sets + set);
            limits[set] = ++counts[set] == KEPT ? hash : limits[set];
          }
        }
      }
      if (needed) {
        hashes[size++] = hash;
      }
    }
    sorted = size;
    hashes = Arrays.copyOf(hashes, size);
    highestLimit = Arrays.stream(limits).max().orElseThrow();
  }

  private void writeObject(ObjectOutputStream out) throws IOException {
    compact();
    out.defaultWriteObject();
  }
}
