package io.dimjoin.internal.source;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import java.util.List;

/**
 * A dimension and the part of it that is used. Only that part travels; all the declared columns
 * still decide whether a key matches.
 *
 * @param selected declared columns, or {@link DimensionColumn#entry entries} of them
 */
public record Lookup(Dimension dimension, List<DimensionColumn> selected) {
  public Lookup {
    selected = List.copyOf(selected);
  }

  /** Every declared column. */
  public static Lookup of(Dimension dimension) {
    return new Lookup(dimension, dimension.columns());
  }
}
