package io.dimjoin.internal.hbase;

import io.dimjoin.ByteString;
import io.dimjoin.CellAddress;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.util.Bytes;

/** The cells at an address. They are neighbours in a row, which HBase returns sorted. */
final class CellRange {
  /** The order of their first cells, so that one pass over a row serves many ranges. */
  static final Comparator<CellRange> ORDER =
      Comparator.<CellRange, byte[]>comparing(range -> range.family, Arrays::compareUnsigned)
          .thenComparing(range -> range.qualifier, Arrays::compareUnsigned);

  private final byte[] family;
  private final byte[] qualifier;
  private final boolean isPrefix;

  private CellRange(ByteString family, ByteString qualifier, boolean isPrefix) {
    this.family = family.toBytes();
    this.qualifier = qualifier.toBytes();
    this.isPrefix = isPrefix;
  }

  /** Empty for the row key and the timestamp. */
  static Optional<CellRange> of(CellAddress address) {
    if (address instanceof CellAddress.Entry entry) {
      return of(entry.cell());
    }
    if (address instanceof CellAddress.Cell cell) {
      return Optional.of(new CellRange(cell.family(), cell.qualifier(), false));
    }
    if (address instanceof CellAddress.Family map) {
      return Optional.of(new CellRange(map.family(), map.prefix(), true));
    }
    return Optional.empty();
  }

  /** Negative for a cell before this range, zero for one in it, positive for one after it. */
  int locate(Cell cell) {
    int order =
        Bytes.compareTo(
            cell.getFamilyArray(),
            cell.getFamilyOffset(),
            cell.getFamilyLength(),
            family,
            0,
            family.length);
    if (order != 0) {
      return order;
    }
    int length = cell.getQualifierLength();
    return Bytes.compareTo(
        cell.getQualifierArray(),
        cell.getQualifierOffset(),
        isPrefix ? Math.min(length, qualifier.length) : length,
        qualifier,
        0,
        qualifier.length);
  }
}
