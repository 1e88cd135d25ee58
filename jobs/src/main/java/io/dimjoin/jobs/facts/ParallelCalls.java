package io.dimjoin.jobs.facts;

import io.dimjoin.DimjoinException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Makes many file-system calls at once, on the driver. */
public final class ParallelCalls {
  /** The calls wait for a name node or an object store, not for the CPU. */
  private static final int THREADS = 16;

  private ParallelCalls() {}

  /** Keeps the order. The threads are new, so that they act as the caller's Hadoop user. */
  public static <T, R> List<R> map(List<T> items, Function<T, R> work) {
    if (items.size() <= 1) {
      return items.stream().map(work).toList();
    }
    ExecutorService pool = Executors.newFixedThreadPool(Math.min(THREADS, items.size()));
    try {
      List<Future<R>> futures =
          items.stream().map(item -> pool.submit(() -> work.apply(item))).toList();
      List<R> results = new ArrayList<>();
      for (Future<R> future : futures) {
        results.add(future.get());
      }
      return results;
    } catch (ExecutionException e) {
      return ExceptionUtils.rethrow(e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw DimjoinException.unavailable("Interrupted while listing the facts.", e);
    } finally {
      pool.shutdownNow();
    }
  }
}
