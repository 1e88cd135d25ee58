package io.dimjoin.hbase;

/** How a run of sorted keys was fetched. */
public enum ReadMethod {
  /** Multi-gets: best where the keys lie far apart. */
  GET,
  /** A scan that seeks from key to key. */
  SKIP_SCAN,
  /** A scan of every row between the first key and the last: best where most are wanted. */
  SCAN
}
