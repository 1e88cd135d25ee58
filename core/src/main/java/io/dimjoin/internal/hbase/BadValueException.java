package io.dimjoin.internal.hbase;

/**
 * Bytes that are not a valid value of their type. It has no stack trace: a table may hold millions.
 */
final class BadValueException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /**
   * @param expected completes "expected ..."
   */
  BadValueException(String expected) {
    super(expected, null, false, false);
  }
}
