package io.dimjoin;

import java.io.Serializable;
import java.time.ZoneId;

/**
 * How a dimension's text cells are spelt.
 *
 * @param nullMarker the cell that stands for null
 * @param itemSeparator between the items of an array, the entries of a map and the parts of a
 *     struct
 * @param keySeparator between a map entry's key and its value
 * @param zone in which a text timestamp is read
 */
public record TextFormat(ByteString nullMarker, byte itemSeparator, byte keySeparator, ZoneId zone)
    implements Serializable {

  /** Hive's defaults. */
  public static TextFormat standard(ZoneId zone) {
    return new TextFormat(ByteString.utf8("\\N"), (byte) 2, (byte) 3, zone);
  }

  public TextFormat withNullMarker(ByteString nullMarker) {
    return new TextFormat(nullMarker, itemSeparator, keySeparator, zone);
  }

  public TextFormat withZone(ZoneId zone) {
    return new TextFormat(nullMarker, itemSeparator, keySeparator, zone);
  }
}
