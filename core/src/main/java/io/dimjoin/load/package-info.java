/**
 * Loads a dimension's rows for a set of keys, and gives them as a join or as a broadcast map. Start
 * at {@link io.dimjoin.load.DimensionLoader}. It uses Spark's cache and broadcasts, writes files
 * only to stage rows, and reads rows only through {@code DimensionSource}.
 */
package io.dimjoin.load;
