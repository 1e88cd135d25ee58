package io.dimjoin.internal.packed;

import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.function.Supplier;

/**
 * Iterates over the batches that a supplier returns, until it returns an empty one. A stream's
 * {@code flatMap} would hold a whole inner stream in memory.
 */
public final class BatchIterator<T> implements Iterator<T> {
  private final Supplier<List<T>> more;
  private Iterator<T> batch = Collections.emptyIterator();
  private boolean ended;

  public BatchIterator(Supplier<List<T>> more) {
    this.more = more;
  }

  @Override
  public boolean hasNext() {
    if (!ended && !batch.hasNext()) {
      batch = more.get().iterator();
      ended = !batch.hasNext();
    }
    return !ended;
  }

  @Override
  public T next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return batch.next();
  }
}
