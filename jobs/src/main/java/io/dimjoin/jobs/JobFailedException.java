package io.dimjoin.jobs;

import io.dimjoin.DimjoinException;

/** A run that failed. It may have published some units: its report says which. */
public final class JobFailedException extends DimjoinException {
  private static final long serialVersionUID = 1L;

  private final Report report;

  public JobFailedException(DimjoinException failure, Report report) {
    super(failure);
    this.report = report;
  }

  public Report report() {
    return report;
  }
}
