package io.dimjoin.internal.hbase;

import io.dimjoin.ByteString;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.util.Bytes;
import org.jspecify.annotations.Nullable;

/** An immutable set of row keys: ranges in HBase's order, where one key is a range of its own. */
public final class KeyRanges implements Serializable {
  private static final long serialVersionUID = 1L;

  public static final KeyRanges NONE = new KeyRanges(List.of());
  public static final KeyRanges ALL = from(new byte[0]);

  private static final int RANGES_SHOWN = 5;

  // Ascending: a start, its exclusive stop, the next start. The last range may have no stop.
  private final byte[][] bounds;

  private KeyRanges(List<byte[]> bounds) {
    this.bounds = bounds.toArray(byte[][]::new);
  }

  /** Leaves out what cannot be a row key. */
  public static KeyRanges of(Collection<byte[]> keys) {
    NavigableSet<byte[]> sorted = new TreeSet<>(Bytes.BYTES_COMPARATOR);
    keys.stream().filter(ByteString::isRowKey).forEach(sorted::add);
    List<byte[]> bounds = new ArrayList<>();
    for (byte[] key : sorted) {
      if (!bounds.isEmpty() && Arrays.equals(bounds.get(bounds.size() - 1), key)) {
        bounds.remove(bounds.size() - 1);
      } else {
        bounds.add(key);
      }
      bounds.add(next(key));
    }
    return new KeyRanges(bounds);
  }

  /** This key and all later ones. */
  public static KeyRanges from(byte[] key) {
    return new KeyRanges(List.of(key));
  }

  public static KeyRanges after(byte[] key) {
    return from(next(key));
  }

  public static KeyRanges startingWith(byte[] prefix) {
    byte[] stop = new Scan().setStartStopRowForPrefixScan(prefix).getStopRow();
    return stop.length == 0 ? from(prefix) : new KeyRanges(List.of(prefix, stop));
  }

  public KeyRanges and(KeyRanges other) {
    return combine(other, (here, there) -> here && there);
  }

  public KeyRanges or(KeyRanges other) {
    return combine(other, (here, there) -> here || there);
  }

  public KeyRanges without(KeyRanges other) {
    return combine(other, (here, there) -> here && !there);
  }

  private KeyRanges combine(KeyRanges other, BiPredicate<Boolean, Boolean> keep) {
    List<byte[]> result = new ArrayList<>();
    int i = 0;
    int j = 0;
    while (i < bounds.length || j < other.bounds.length) {
      int order =
          i == bounds.length
              ? 1
              : j == other.bounds.length ? -1 : Bytes.compareTo(bounds[i], other.bounds[j]);
      byte[] bound = order <= 0 ? bounds[i] : other.bounds[j];
      i += order <= 0 ? 1 : 0;
      j += order >= 0 ? 1 : 0;
      if (keep.test(i % 2 == 1, j % 2 == 1) != (result.size() % 2 == 1)) {
        result.add(bound);
      }
    }
    return new KeyRanges(result);
  }

  public boolean contains(byte[] key) {
    int boundsUpToKey = Math.abs(Arrays.binarySearch(bounds, key, Bytes.BYTES_COMPARATOR) + 1);
    return ByteString.isRowKey(key) && boundsUpToKey % 2 == 1;
  }

  /** The keys that stand alone, in order. */
  public List<byte[]> singleKeys() {
    return IntStream.range(0, count()).filter(this::isSingle).mapToObj(this::start).toList();
  }

  /** Whether {@link #singleKeys} are all that there is. */
  public boolean isKeyList() {
    return IntStream.range(0, count()).allMatch(this::isSingle);
  }

  public int count() {
    return (bounds.length + 1) / 2;
  }

  byte[] start(int range) {
    return bounds[2 * range];
  }

  /** Empty for the table's end, as in HBase. */
  byte[] stop(int range) {
    return 2 * range + 1 < bounds.length ? bounds[2 * range + 1] : HConstants.EMPTY_END_ROW;
  }

  boolean isSingle(int range) {
    return ByteString.isRowKey(start(range)) && Arrays.equals(stop(range), next(start(range)));
  }

  private static byte[] next(byte[] key) {
    return Arrays.copyOf(key, key.length + 1);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof KeyRanges that && Arrays.deepEquals(bounds, that.bounds);
  }

  @Override
  public int hashCode() {
    return bounds.length;
  }

  @Override
  public String toString() {
    if (equals(ALL) || count() == 0) {
      return count() == 0 ? "none" : "all";
    }
    String first =
        IntStream.range(0, Math.min(count(), RANGES_SHOWN))
            .mapToObj(this::show)
            .collect(Collectors.joining(", "));
    return count() > RANGES_SHOWN ? first + " and " + (count() - RANGES_SHOWN) + " more" : first;
  }

  private String show(int range) {
    String start = Bytes.toStringBinary(start(range));
    return isSingle(range) ? start : "[" + start + ".." + Bytes.toStringBinary(stop(range)) + ")";
  }
}
