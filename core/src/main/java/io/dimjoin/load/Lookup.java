package io.dimjoin.load;

import io.dimjoin.Dimension;
import io.dimjoin.DimensionColumn;
import io.dimjoin.cell.RowDecoder;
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
    selected.forEach(RowDecoder::check);
  }

  /** Every declared column. */
  public static Lookup of(Dimension dimension) {
    return new Lookup(dimension, dimension.columns());
  }
}
