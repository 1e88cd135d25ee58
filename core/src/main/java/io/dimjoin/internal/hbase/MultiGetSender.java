package io.dimjoin.internal.hbase;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Table;

/**
 * Sends gets in requests of a size that the servers answer and the heap can hold. Nothing is known
 * of the rows at first, so the requests start small and grow. Not thread-safe.
 */
final class MultiGetSender {
  private static final int FIRST_REQUEST = 16;
  private static final int GROWTH = 8;

  /** Once a request has gone unanswered, each answered one adds only this share to the size. */
  private static final int CAREFUL_GROWTH = 32;

  private final HBaseCalls calls;
  private int size = FIRST_REQUEST;
  private boolean hasStalled;

  MultiGetSender(HBaseCalls calls) {
    this.calls = calls;
  }

  /** The results of the first gets: of all, unless their rows take more than {@code mostBytes}. */
  Result[] send(Table table, List<Get> gets, long mostBytes) throws IOException {
    List<Result> rows = new ArrayList<>(gets.size());
    AtomicLong bytes = new AtomicLong();
    while (rows.size() < gets.size() && (rows.isEmpty() || bytes.get() < mostBytes)) {
      List<Get> some =
          gets.subList(rows.size(), (int) Math.min(gets.size(), (long) rows.size() + size));
      long before = bytes.get();
      HBaseCalls.Call<List<Result>> request = () -> request(table, some, bytes, before + mostBytes);
      // Before HBASE-28672 a server never admits a request that is larger than the user's quota,
      // and the client only keeps sending it. All that shows here is that no answer comes.
      List<Result> answers =
          some.size() == 1 ? request.run() : calls.unlessStalled(request).orElse(List.of());
      rows.addAll(answers);
      if (answers.isEmpty()) {
        hasStalled = true;
        size = Math.max(1, some.size() / 4);
      } else {
        long grown = hasStalled ? size + 1L + size / CAREFUL_GROWTH : (long) size * GROWTH;
        long fitting = mostBytes / 2 * answers.size() / (bytes.get() - before + 1) + 1;
        size = (int) Math.min(Math.min(grown, fitting), Integer.MAX_VALUE);
      }
    }
    return rows.toArray(Result[]::new);
  }

  /**
   * A server cuts its reply at 100 MB, and the client asks for the rest at once. It cannot be
   * stopped, but it builds that request from the gets: past the limit they are changed to fetch no
   * cells.
   */
  @SuppressWarnings("deprecation") // The blocking client has no other way to watch a batch.
  private List<Result> request(Table table, List<Get> gets, AtomicLong bytes, long limit)
      throws IOException {
    List<Get> sent = gets.stream().map(Get::new).toList();
    Object[] results = new Object[sent.size()];
    AtomicBoolean full = new AtomicBoolean(sent.size() == 1);
    try {
      table.<Result>batchCallback(
          sent,
          results,
          (region, key, row) -> {
            calls.onProgress();
            if (bytes.addAndGet(Result.getTotalSizeOfCells(row)) > limit && !full.getAndSet(true)) {
              sent.forEach(get -> get.setCheckExistenceOnly(true));
            }
          });
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
    return Arrays.stream(results)
        .map(Result.class::cast)
        .takeWhile(row -> row.getExists() == null)
        .toList();
  }
}
