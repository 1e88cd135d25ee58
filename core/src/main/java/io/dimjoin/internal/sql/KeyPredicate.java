package io.dimjoin.internal.sql;

import io.dimjoin.Dimension;
import io.dimjoin.internal.hbase.KeyRanges;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.hbase.HConstants;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;

/**
 * What a predicate says of the row key.
 *
 * @param keys of every row that passes, and perhaps more
 * @param exact whether every row with such a key passes
 */
record KeyPredicate(KeyRanges keys, boolean exact) {
  private static final KeyPredicate UNKNOWN = new KeyPredicate(KeyRanges.ALL, false);

  private static final Map<String, String> MIRRORED =
      Map.of("=", "=", "<=>", "<=>", "<", ">", "<=", ">=", ">", "<", ">=", "<=");

  static KeyPredicate of(Predicate predicate, Dimension dimension) {
    String name = predicate.name();
    Expression[] operands = predicate.children();
    if ((name.equals("AND") || name.equals("OR"))
        && operands[0] instanceof Predicate first
        && operands[1] instanceof Predicate second) {
      KeyPredicate a = of(first, dimension);
      KeyPredicate b = of(second, dimension);
      return new KeyPredicate(
          name.equals("AND") ? a.keys.and(b.keys) : a.keys.or(b.keys), a.exact && b.exact);
    }
    if (MIRRORED.containsKey(name) && operands[0] instanceof Literal<?>) {
      name = MIRRORED.get(name);
      operands = new Expression[] {operands[1], operands[0]};
    }
    if (operands.length == 0
        || !(operands[0] instanceof NamedReference field)
        || field.fieldNames().length != 1) {
      return UNKNOWN;
    }
    Optional<KeyColumn> key =
        dimension
            .column(field.fieldNames()[0])
            .flatMap(column -> KeyColumn.of(column, dimension.text()));
    return key.isEmpty()
        ? UNKNOWN
        : comparison(name, key.get(), List.of(operands).subList(1, operands.length));
  }

  private static KeyPredicate comparison(String name, KeyColumn column, List<Expression> operands) {
    List<byte[]> keys = new ArrayList<>();
    for (Expression operand : operands) {
      if (!(operand instanceof Literal<?> literal) || !column.type().equals(literal.dataType())) {
        return UNKNOWN;
      }
      if (literal.value() != null) {
        keys.add(column.bytes(literal.value()));
      } else if (!name.equals("IN")) {
        return UNKNOWN;
      }
    }
    return switch (name) {
      case "IS_NOT_NULL" -> new KeyPredicate(KeyRanges.ALL, column.isRaw());
      case "=", "<=>", "IN" -> new KeyPredicate(KeyRanges.of(keys), true);
      case "<", "<=", ">", ">=", "STARTS_WITH" -> range(name, column, keys.get(0));
      default -> UNKNOWN;
    };
  }

  private static KeyPredicate range(String name, KeyColumn column, byte[] bound) {
    if (column.isConverted() || bound.length >= HConstants.MAX_ROW_LENGTH - 1) {
      return UNKNOWN;
    }
    KeyRanges above = column.above(bound);
    KeyRanges itself = KeyRanges.from(bound).without(KeyRanges.after(bound));
    KeyRanges keys =
        switch (name) {
          case ">" -> above;
          case ">=" -> above.or(itself);
          case "<" -> KeyRanges.ALL.without(above.or(itself));
          case "<=" -> KeyRanges.ALL.without(above);
          default -> KeyRanges.startingWith(bound);
        };
    // Among numbers lie keys of other lengths, which may be read as null.
    return new KeyPredicate(keys, column.isRaw());
  }
}
