package io.dimjoin.jobs.enrich;

import io.dimjoin.jobs.Report;
import org.jspecify.annotations.Nullable;

/** Reports for the tests of programs that read them. */
public final class Reports {
  private Reports() {}

  /** The report of a run that did nothing and ended with this failure, or with none. */
  public static Report endedBy(@Nullable Throwable failure) {
    return new ReportBuilder("a.conf", false)
        .build(failure == null ? null : JobFailures.explain(failure));
  }
}
