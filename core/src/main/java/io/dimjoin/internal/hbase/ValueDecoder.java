package io.dimjoin.internal.hbase;

import org.jspecify.annotations.Nullable;

/** Turns a run of bytes into a Catalyst value, which may point into them. */
@FunctionalInterface
interface ValueDecoder {

  /**
   * @throws BadValueException if the bytes are no value of the type
   */
  @Nullable Object decode(byte[] bytes, int offset, int length);
}
