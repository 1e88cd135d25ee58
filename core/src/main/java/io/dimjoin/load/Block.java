package io.dimjoin.load;

import java.io.Serializable;

/** A stretch of one task's reading. Not a record, which Kryo could not serialize. */
final class Block implements Serializable {
  private static final long serialVersionUID = 1L;

  /** {@link Entries} of Spark's unsafe rows. */
  final byte[] rows;

  /** {@link Entries} of the keys that have no row. */
  final byte[] misses;

  final byte[] packedStats;

  Block(byte[] rows, byte[] misses, byte[] packedStats) {
    this.rows = rows;
    this.misses = misses;
    this.packedStats = packedStats;
  }

  Block withoutMisses() {
    return new Block(rows, new byte[0], packedStats);
  }
}
