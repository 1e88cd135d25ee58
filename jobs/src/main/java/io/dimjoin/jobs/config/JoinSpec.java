package io.dimjoin.jobs.config;

import io.dimjoin.ByteString;
import io.dimjoin.jobs.config.Job.LocatedText;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One entry of {@code joins}.
 *
 * @param key for a key of several columns, a struct of them
 * @param asOf each fact row's instant; null takes the dimension's rows as they are
 * @param keys the only row keys that may match; null allows all
 * @param minMatchRates by partition, such as {@code app_id=7001}, or under {@link #ANY_PARTITION}
 */
public record JoinSpec(
    String name,
    String dimension,
    Type type,
    LocatedText key,
    @Nullable LocatedText asOf,
    List<LocatedText> select,
    @Nullable List<ByteString> keys,
    Map<String, Double> minMatchRates,
    long minRows) {

  public static final String ANY_PARTITION = "default";

  public JoinSpec with(Type type, List<LocatedText> select) {
    return new JoinSpec(name, dimension, type, key, asOf, select, keys, minMatchRates, minRows);
  }

  /** Which fact rows come out. */
  public enum Type {
    LEFT,
    INNER,
    SEMI,
    ANTI;

    /** Whether expressions can read the dimension's columns. */
    public boolean showsColumns() {
      return this == LEFT || this == INNER;
    }
  }
}
