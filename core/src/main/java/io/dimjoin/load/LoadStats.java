package io.dimjoin.load;

import io.dimjoin.hbase.ReadMethod;
import java.io.Serializable;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What loading a dimension took.
 *
 * @param keys distinct keys wanted
 * @param keysRead those that were asked of HBase; the others were still held from an earlier load
 * @param rows found
 * @param bytes of the rows found, as they are broadcast
 */
public record LoadStats(long keys, long keysRead, long rows, long bytes, Set<ReadMethod> methods)
    implements Serializable {

  public static final LoadStats NONE = new LoadStats(0, 0, 0, 0, Set.of());

  public LoadStats plus(LoadStats other) {
    return new LoadStats(
        keys + other.keys,
        keysRead + other.keysRead,
        rows + other.rows,
        bytes + other.bytes,
        Stream.concat(methods.stream(), other.methods.stream())
            .collect(Collectors.toUnmodifiableSet()));
  }
}
