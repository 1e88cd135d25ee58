package io.dimjoin.bench;

/** A factor on every size, so that the benchmark can be tried in seconds. 1 is the real thing. */
record Scale(double factor) {
  int of(long count) {
    return (int) Math.max(1, Math.round(count * factor));
  }
}
