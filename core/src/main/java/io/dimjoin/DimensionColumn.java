package io.dimjoin;

import java.io.Serializable;
import java.util.Optional;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.MapType;

/**
 * One typed column of a dimension.
 *
 * @param encoding of the value; for a family map, of the map's values
 * @param keyEncoding of a family map's keys, which are qualifiers
 * @param optional whether it is normal for no found row to have this cell
 */
public record DimensionColumn(
    String name,
    CellAddress cell,
    DataType type,
    Encoding encoding,
    Encoding keyEncoding,
    boolean optional)
    implements Serializable {

  /** A column of text: a string, a map of strings for a family, a bigint for the timestamp. */
  public static DimensionColumn of(String name, String cell) {
    CellAddress address = CellAddress.parse(cell);
    DataType type = DataTypes.StringType;
    if (address instanceof CellAddress.Family) {
      type = DataTypes.createMapType(type, type);
    } else if (address instanceof CellAddress.Timestamp) {
      type = DataTypes.LongType;
    }
    return new DimensionColumn(name, address, type, Encoding.TEXT, Encoding.TEXT, false);
  }

  public DimensionColumn withType(DataType type) {
    return new DimensionColumn(name, cell, type, encoding, keyEncoding, optional);
  }

  public DimensionColumn withEncoding(Encoding encoding) {
    return new DimensionColumn(name, cell, type, encoding, keyEncoding, optional);
  }

  public DimensionColumn withKeyEncoding(Encoding keyEncoding) {
    return new DimensionColumn(name, cell, type, encoding, keyEncoding, optional);
  }

  public DimensionColumn asOptional() {
    return new DimensionColumn(name, cell, type, encoding, keyEncoding, true);
  }

  /**
   * The column {@code name['key']}, which fetches one cell in place of the family. Empty where the
   * key does not name exactly one qualifier of this column: the whole map is needed then.
   */
  public Optional<DimensionColumn> entry(String key) {
    if (!(cell instanceof CellAddress.Family family
        && type instanceof MapType map
        && DataTypes.StringType.equals(map.keyType()))) {
      return Optional.empty();
    }
    ByteString qualifier =
        family.hidesPrefix() ? family.prefix().concat(ByteString.utf8(key)) : ByteString.utf8(key);
    if (!qualifier.startsWith(family.prefix())) {
      return Optional.empty();
    }
    CellAddress entry = new CellAddress.Entry(new CellAddress.Cell(family.family(), qualifier));
    return Optional.of(
        new DimensionColumn(
            name + "['" + key + "']", entry, map.valueType(), encoding, keyEncoding, optional));
  }
}
