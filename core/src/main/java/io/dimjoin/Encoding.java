package io.dimjoin;

/** How a value was turned into bytes. It is always declared: the bytes alone cannot tell. */
public enum Encoding {
  /** Text in the dimension's charset, as Hive writes it. Values of type binary are Base64. */
  TEXT,
  /** HBase's {@code Bytes.toBytes}. */
  BINARY,
  /** Phoenix's order-preserving types. */
  PHOENIX,
  /** Of a binary column that has not yet been given one of the others. It cannot be read. */
  UNDECLARED
}
