package io.dimjoin.internal.hbase;

import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.util.Bytes;

/** Pairs the rows of a scan with the sorted keys that were wanted from it. */
final class ScanMatcher {
  private final List<byte[]> keys;
  private final Result[] results;
  private int settled;
  private long rowsLeft;
  private long bytesLeft;

  /**
   * @param mostRows how many rows the scan may pass before it is stopped
   * @param mostBytes how much of the wanted rows may be held at once
   */
  ScanMatcher(List<byte[]> keys, long mostRows, long mostBytes) {
    this.keys = keys;
    this.results = new Result[keys.size()];
    this.rowsLeft = mostRows;
    this.bytesLeft = mostBytes;
    Arrays.fill(results, Result.EMPTY_RESULT);
  }

  /** Takes the scan's next row, and says whether to go on. */
  boolean add(Result row) {
    Cell cell = row.rawCells()[0];
    while (settled < results.length) {
      byte[] key = keys.get(settled);
      int order =
          Bytes.compareTo(
              key, 0, key.length, cell.getRowArray(), cell.getRowOffset(), cell.getRowLength());
      if (order > 0) {
        break;
      }
      if (order == 0) {
        results[settled] = row;
        bytesLeft -= Result.getTotalSizeOfCells(row);
      }
      settled++;
    }
    return --rowsLeft > 0 && bytesLeft > 0;
  }

  boolean gaveUp() {
    return rowsLeft <= 0;
  }

  /** A result for each key that the scan has reached, which always includes the first. */
  Result[] results() {
    return gaveUp() || bytesLeft <= 0 ? Arrays.copyOf(results, settled) : results;
  }
}
