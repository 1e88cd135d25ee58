package io.dimjoin.internal.hbase;

import io.dimjoin.ByteString;
import io.dimjoin.CellAddress;
import io.dimjoin.Dimension;
import io.dimjoin.DimjoinException;
import io.dimjoin.History;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptor;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.TableDescriptor;
import org.apache.hadoop.hbase.util.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether HBase still has a table's values as of an instant. HBase answers such a read from
 * whatever versions are left, and does not report those that it has dropped.
 */
final class AsOfChecks {
  /** Going back a twentieth of the TTL loses about one cell in twenty, if cells are of all ages. */
  private static final int SHARE_OF_TTL = 20;

  private AsOfChecks() {}

  /**
   * Refuses an instant that a family's settings make unreadable, and returns how many versions each
   * family keeps.
   *
   * @param descriptor null if this user may not read it
   * @param age how far the instant lies before now, or before the snapshot
   */
  static Map<ByteString, Integer> keptVersions(
      Dimension dimension, @Nullable TableDescriptor descriptor, Duration age) {
    Map<ByteString, Integer> kept = new HashMap<>();
    for (byte[] name : CellRequest.existence(dimension).families()) {
      History history =
          descriptor == null ? dimension.history() : of(descriptor.getColumnFamily(name));
      Integer versions = history.versions();
      Duration ttl = history.ttl();
      if (versions == null) {
        throw DimjoinException.invalid(
            "as-of needs to know what table '%s' keeps, and this user may not read its descriptor. Set the dimension's history.versions to the families' VERSIONS, and history.ttl to their TTL if they have one."
                .formatted(dimension.table()));
      }
      String advice = "Keep more history, read a dated snapshot, or remove as-of.";
      if (versions == 1) {
        throw mayBeGone(dimension, name, "one version", advice);
      }
      if (ttl != null && age.compareTo(ttl.dividedBy(SHARE_OF_TTL)) > 0) {
        String keeps = "cells for " + ttl.toSeconds() + " s";
        boolean outlivesTtl =
            descriptor != null && descriptor.getColumnFamily(name).getMinVersions() > 0;
        if (age.compareTo(ttl) > 0 && !outlivesTtl) {
          throw mayBeGone(dimension, name, keeps, advice);
        }
        if (!dimension.history().acceptsExpiry()) {
          throw mayBeGone(
              dimension,
              name,
              keeps,
              "Read a dated snapshot, or set history.accept-expiry = true to take expired cells as absent.");
        }
      }
      kept.put(ByteString.copyOf(name), versions);
    }
    return kept;
  }

  private static History of(ColumnFamilyDescriptor family) {
    History history = History.ofVersions(family.getMaxVersions());
    return family.getTimeToLive() == HConstants.FOREVER
        ? history
        : history.withTtl(Duration.ofSeconds(family.getTimeToLive()));
  }

  private static DimjoinException mayBeGone(
      Dimension dimension, byte[] family, String keeps, String advice) {
    return DimjoinException.invalid(
        "Family '%s' of table '%s' keeps %s, so its values as of %s may be gone. %s"
            .formatted(
                Bytes.toStringBinary(family), dimension.table(), keeps, dimension.asOf(), advice));
  }

  /**
   * Replaces each cell that has been written since the instant as often as its family keeps
   * versions by a {@link RowDecoder#lost} one. An older version that an old file still holds does
   * not help: the versions between that one and the kept ones may have been dropped.
   *
   * @param row as of the instant
   * @param later all versions of its declared cells since then
   */
  static Result markLost(Result row, Result later, CellRequest selected, HBaseTableHandle source) {
    if (later.isEmpty()) {
      return row;
    }
    List<Cell> cells = new ArrayList<>(row.isEmpty() ? List.of() : row.listCells());
    Cell[] versions = later.rawCells();
    int count = 0;
    for (int i = 0; i < versions.length; i++) {
      Cell cell = versions[i];
      count = i > 0 && CellUtil.matchingColumn(cell, versions[i - 1]) ? count + 1 : 1;
      CellAddress.Cell address = CellAddress.Cell.of(cell);
      // Without any other cell, even one that is not selected decides whether the key matched.
      if (count == source.keptVersions().getOrDefault(address.family(), 0)
          && (row.isEmpty() || selected.wantsValueOf(address))) {
        cells.removeIf(old -> CellUtil.matchingColumn(old, cell));
        cells.add(RowDecoder.lost(cell));
      }
    }
    return Result.create(cells);
  }
}
