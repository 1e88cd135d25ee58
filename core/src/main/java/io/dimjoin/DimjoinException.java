package io.dimjoin;

import java.util.Optional;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * A failure that an operator can act on. The message says where, what, and what to do, and is shown
 * without a stack trace. Any other exception is a bug.
 */
public class DimjoinException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** The kind of failure. Schedulers tell these apart by exit code. */
  public enum Kind {
    /** A wrong call, job file or definition. */
    INVALID(2),
    /** A day, partition or table is not there. */
    INPUT_MISSING(3),
    /** HBase or storage is down, or another run holds the partition: worth a retry. */
    UNAVAILABLE(4),
    /** A bad cell, too few matches or a schema conflict. */
    DATA_REFUSED(5),
    /** Anything else that ended a job, such as a bug. The cause says what it was. */
    FAILED(1);

    private final int exitCode;

    Kind(int exitCode) {
      this.exitCode = exitCode;
    }

    public int exitCode() {
      return exitCode;
    }
  }

  private final Kind kind;
  private final String sample;

  /**
   * @param message must quote no cell, key or other data: give those to {@link #withSample}
   */
  public DimjoinException(Kind kind, String message, @Nullable Throwable cause) {
    this(kind, message, "", cause);
  }

  /** For a subclass that adds to a failure. */
  protected DimjoinException(DimjoinException failure) {
    this(failure.kind, failure.storableMessage(), failure.sample, failure.getCause());
  }

  private DimjoinException(Kind kind, String message, String sample, @Nullable Throwable cause) {
    super(message, cause);
    this.kind = kind;
    this.sample = sample;
  }

  public static DimjoinException invalid(String message) {
    return new DimjoinException(Kind.INVALID, message, null);
  }

  public static DimjoinException inputMissing(String message) {
    return new DimjoinException(Kind.INPUT_MISSING, message, null);
  }

  public static DimjoinException unavailable(String message, @Nullable Throwable cause) {
    return new DimjoinException(Kind.UNAVAILABLE, message, cause);
  }

  public static DimjoinException dataRefused(String message) {
    return new DimjoinException(Kind.DATA_REFUSED, message, null);
  }

  /**
   * Finds a DimjoinException among the causes, for example after Spark has wrapped a task's
   * failure.
   */
  public static Optional<DimjoinException> behind(Throwable failure) {
    return Optional.ofNullable(ExceptionUtils.throwableOfType(failure, DimjoinException.class));
  }

  public Kind kind() {
    return kind;
  }

  /**
   * Returns this failure with one more line, which quotes data such as keys or the bytes of a cell.
   * The line is part of {@link #getMessage}, but not of {@link #storableMessage}. Empty text adds
   * nothing.
   */
  public DimjoinException withSample(String text) {
    if (text.isEmpty()) {
      return this;
    }
    var copy = new DimjoinException(kind, storableMessage(), sample + "\n" + text, getCause());
    copy.setStackTrace(getStackTrace());
    for (Throwable suppressed : getSuppressed()) {
      copy.addSuppressed(suppressed);
    }
    return copy;
  }

  /** The message without samples of data, for reports and anything else that is stored. */
  public String storableMessage() {
    return String.valueOf(super.getMessage());
  }

  /** The message, followed by any samples of data, each on a line of its own. */
  @Override
  public String getMessage() {
    return storableMessage() + sample;
  }
}
