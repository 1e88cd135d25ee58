package io.dimjoin;

import java.util.Optional;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * A failure that an operator can act on. The message says where, what, and what to do, and is shown
 * without a stack trace. Any other exception is a bug.
 */
public final class DimjoinException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** Whose move it is; schedulers tell these apart by exit code. */
  public enum Kind {
    /** A wrong call, job file or definition. */
    INVALID(2),
    /** A day, partition or table is not there. */
    INPUT_MISSING(3),
    /** HBase or storage is down, or another run holds the partition: worth a retry. */
    UNAVAILABLE(4),
    /** A bad cell, too few matches or a schema conflict. */
    DATA_REFUSED(5);

    private final int exitCode;

    Kind(int exitCode) {
      this.exitCode = exitCode;
    }

    public int exitCode() {
      return exitCode;
    }
  }

  private final Kind kind;

  public DimjoinException(Kind kind, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.kind = kind;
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

  /** Finds ours among the causes, where Spark has wrapped a task's failure. */
  public static Optional<DimjoinException> behind(Throwable failure) {
    return Optional.ofNullable(ExceptionUtils.throwableOfType(failure, DimjoinException.class));
  }

  public Kind kind() {
    return kind;
  }

  @Override
  public String getMessage() {
    return String.valueOf(super.getMessage());
  }
}
