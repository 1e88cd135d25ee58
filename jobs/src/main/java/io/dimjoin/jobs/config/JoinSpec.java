package io.dimjoin.jobs.config;

import io.dimjoin.ByteString;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One entry of {@code joins}.
 *
 * @param keys the only row keys that may match; null allows all
 * @param minMatchRate null keeps the default guards alone; 0 turns them off
 */
public record JoinSpec(
    String name,
    String dimension,
    Type type,
    Located key,
    List<Located> select,
    @Nullable List<ByteString> keys,
    @Nullable Double minMatchRate,
    long minRows) {

  /** Which fact rows come out. */
  public enum Type {
    LEFT,
    INNER,
    SEMI,
    ANTI;

    /** Whether expressions can read the dimension's columns. */
    boolean showsColumns() {
      return this == LEFT || this == INNER;
    }
  }
}
