package io.dimjoin;

/** How a value was turned into bytes. It is always declared: the bytes alone cannot tell. */
public enum Encoding {
  /** UTF-8 text, as Hive writes it. */
  TEXT,
  /** HBase's {@code Bytes.toBytes}. */
  BINARY,
  /** Phoenix's order-preserving types. */
  PHOENIX
}
