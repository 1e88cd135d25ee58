package io.dimjoin.internal.hbase;

import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;

/** Where a table's rows come from: the region servers, or a snapshot's files. */
sealed interface RowStore extends AutoCloseable permits LiveTable, SnapshotFiles {
  /** Hands over rows in key order for as long as {@code more} returns true. */
  void scan(Scan scan, Predicate<Result> more) throws IOException;

  /** The first key of each region, in no particular order. */
  List<byte[]> regionStarts() throws IOException;

  @Override
  void close();
}
