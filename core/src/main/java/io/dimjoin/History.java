package io.dimjoin;

import java.io.Serializable;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What {@code as-of} needs to know about a table's column families. The table's descriptor wins
 * over {@code versions} and {@code ttl}: they are for a user who may not read it.
 *
 * @param versions how many versions of a cell the families keep; null if not declared
 * @param ttl how long they keep a cell; null for ever
 * @param acceptsExpiry whether to read an instant of which the TTL may have removed many cells
 */
public record History(@Nullable Integer versions, @Nullable Duration ttl, boolean acceptsExpiry)
    implements Serializable {

  /** Everything comes from the table's descriptor. */
  public static final History UNDECLARED = new History(null, null, false);

  public History {
    if ((versions != null && versions < 1) || (ttl != null && ttl.compareTo(Duration.ZERO) <= 0)) {
      throw DimjoinException.invalid("A history's versions and ttl must be above 0.");
    }
  }

  public static History ofVersions(int versions) {
    return new History(versions, null, false);
  }

  public History withTtl(Duration ttl) {
    return new History(versions, ttl, acceptsExpiry);
  }

  public History acceptingExpiry() {
    return new History(versions, ttl, true);
  }
}
