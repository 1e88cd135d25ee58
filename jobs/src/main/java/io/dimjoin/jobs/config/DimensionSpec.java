package io.dimjoin.jobs.config;

import io.dimjoin.Dimension;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One entry of {@code dimensions}: a {@link Dimension} that may differ from day to day. */
public sealed interface DimensionSpec permits HBaseDimensionSpec, TableDimensionSpec {
  /** What {@code ${day}} leaves in a name until the day is known. No user types these brackets. */
  String DAY = "⟦day⟧";

  /** The dimension as far as the job file gives its columns; null if only a run can find them. */
  @Nullable Dimension declared();

  /** False if it has {@code as-of}, or {@code ${day}} in a name. */
  boolean isSameEveryDay();

  /** Whether it cannot be read without the Hive metastore. */
  boolean usesHive();

  /** Why a join cannot take its rows as of each fact's instant; empty if it can. */
  Optional<String> problemWithAsOf();

  /** How many columns its key has. */
  int keyWidth();
}
