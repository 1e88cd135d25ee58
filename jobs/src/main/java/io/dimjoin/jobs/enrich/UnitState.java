package io.dimjoin.jobs.enrich;

import io.dimjoin.jobs.config.KebabCase;

/** What became of a unit. */
public enum UnitState {
  PUBLISHED,
  /** Already done, by {@code --resume} or {@code --only-changed}. */
  SKIPPED,
  /** Failed a check, or its source changed under the run. */
  REFUSED,
  /** A directory with no files, which is left alone. */
  NO_SOURCE,
  /** Was to be done, but the run was dry or ended first. */
  PLANNED;

  String label() {
    return KebabCase.of(this);
  }
}
