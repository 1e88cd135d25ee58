package io.dimjoin.cell;

/** Bytes that are no value of their type. It has no stack trace: a table may hold millions. */
final class BadValue extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /**
   * @param expected completes "expected ..."
   */
  BadValue(String expected) {
    super(expected, null, false, false);
  }
}
