package io.dimjoin.sql;

import java.util.HexFormat;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes one query, from a seed, over the views of {@link ModelTables}. */
final class RandomSql {
  private final Random random;
  private final String table;

  RandomSql(Random random) {
    this.random = random;
    this.table = pick("texts", "texts", "bytes", "numbers");
  }

  String query() {
    return switch (random.nextInt(12)) {
      case 0, 1 -> "select %s from %s d where %s".formatted(columns(), table, predicate(2));
      case 2 ->
          "select count(*) from (select * from %s d where %s limit %d)"
              .formatted(table, predicate(1), random.nextInt(40));
      case 3 ->
          "select f.id from %s %s join %s on %s"
              .formatted(facts(), pick("semi", "anti"), dimension(), condition());
      case 4 -> subquery();
      case 8 -> castAfterDroppingRows();
      case 5 ->
          "select f.id, %s, e.name from %s left join %s on %s %s join texts e on e.row_key = %s"
              .formatted(
                  columns(),
                  facts(),
                  dimension(),
                  condition(),
                  pick("left", "inner"),
                  pick("d.name", "d.tags.a", "f.texts_key"));
      case 6 ->
          "select f.id, %s from %s %s join %s on %s"
              .formatted(
                  columns(),
                  dimension(),
                  pick("inner", "right", "left", "full"),
                  facts(),
                  condition());
      case 7 ->
          "select d.tags.a, count(*), max(d.score) from %s left join %s on %s group by 1"
              .formatted(facts(), dimension(), condition());
      default ->
          "select f.id, %s from %s %s join %s on %s where %s"
              .formatted(
                  columns(),
                  facts(),
                  pick("left", "left", "inner"),
                  dimension(),
                  condition(),
                  pick(
                      "true",
                      "true",
                      "d.row_key is null",
                      "f.size > 5 or d.score > 5",
                      predicate(1)));
    };
  }

  /** Under ANSI mode the cast fails for the rows that are dropped, and for no others. */
  private String castAfterDroppingRows() {
    String all = "select *, if(id < 99, string(numbers_key), 'abc') k from facts";
    String kept =
        pick(
                "select * from (select *, row_number() over (order by id) r from (%s)) where r < 80",
                "select * from (select *, max(id) over (order by id) m from (%s)) where m < 90",
                "%s order by id limit 70")
            .formatted(all);
    return "select f.id, d.name from (%s) f left join numbers d on d.row_key = %s"
        .formatted(kept, pick("int(k)", "int(k) * int(k)", "-int(k)"));
  }

  private String subquery() {
    String key = "f." + table + "_key";
    String exists = "exists (select 1 from %s where %s)".formatted(dimension(), condition());
    String in = "%s in (select row_key from %s)".formatted(key, dimension());
    String scalar =
        "f.size < (select max(score) from %s where d.row_key = %s)".formatted(dimension(), key);
    return pick(
        "select f.id from %s where %s %s"
            .formatted(facts(), pick("", "not", "f.size = 1 or"), pick(exists, exists, in, scalar)),
        "select %s from %s where row_key in (select %s from %s)"
            .formatted(columns(), dimension(), key, facts()),
        "with j as (select f.size, d.score from %s join %s on %s) select * from j where score >= (select avg(size) from j)"
            .formatted(facts(), dimension(), condition()));
  }

  private String facts() {
    return pick(
        "facts f",
        "facts f",
        "facts f",
        "(select * from facts where size < %d) f".formatted(random.nextInt(8)),
        "(select * from facts order by id limit 50) f",
        "(select * from facts union all select * from facts where size = 3) f",
        "(select %1$s_key, min(id) id, count(*) size, '1' as %2$s from facts group by 1) f"
            .formatted(table, table.equals("texts") ? "other" : "texts_key"));
  }

  private String dimension() {
    return pick(
        table + " d",
        table + " d",
        "(select * from %s d where %s) d".formatted(table, predicate(2)),
        "(select row_key, coalesce(name, 'none') name, 7 score, tags from %s) d".formatted(table));
  }

  private String condition() {
    String key = "f." + table + "_key";
    String other =
        switch (table) {
          case "texts" ->
              pick(
                  "d.row_key = concat(%s, '1')",
                  "binary(d.row_key) = binary(%s)", "substr(d.row_key, 1, 2) = %s");
          case "bytes" -> pick("string(d.row_key) = string(%s)", "d.row_key = substr(%s, 2)");
          default -> pick("d.row_key = -%s", "d.row_key = bigint(%s)", "d.row_key = %s / 2");
        };
    return pick("d.row_key = %s", "%s = d.row_key", "d.row_key = %s", "d.row_key <=> %s", other)
            .formatted(key)
        + pick(
            "", "", "", " and d.score < f.size", " and f.size > 3", " and (" + predicate(1) + ")");
  }

  private String columns() {
    return pick(
        "hex(d.row_key)",
        "hex(d.row_key), d.name",
        "d.score",
        "d.tags.a, d.tags['c']",
        "d.tags.b, size(d.tags)",
        "hex(d.row_key), d.name, d.score, map_entries(d.tags)",
        "1");
  }

  private String predicate(int depth) {
    if (depth > 0 && random.nextInt(3) > 0) {
      return pick("(%s or %s)", "(%s or %s)", "(%s and %s)", "(%s and not %s)")
          .formatted(predicate(depth - 1), predicate(depth - 1));
    }
    return switch (random.nextInt(8)) {
      case 0, 1 -> "d.row_key %s %s".formatted(pick("=", "<", "<=", ">", ">=", "<>", "<=>"), key());
      case 2 -> "%s %s d.row_key".formatted(key(), pick("<", ">="));
      case 3 -> "d.row_key between %s and %s".formatted(key(), key());
      case 4, 5 ->
          Stream.generate(this::key)
              .limit(random.nextBoolean() ? 3 : 250)
              .collect(Collectors.joining(", ", "d.row_key in (", ")"));
      case 6 ->
          table.equals("texts")
              ? pick(
                  "d.row_key like 'a%'",
                  "d.row_key like '0_1'", "startswith(d.row_key, " + key() + ")")
              : "d.row_key is not null";
      default -> pick("d.score > 4", "d.name is null", "d.tags.a = '3'", "d.row_key is null");
    };
  }

  private String key() {
    if (random.nextInt(40) == 0) {
      return "null";
    }
    if (table.equals("numbers")) {
      return String.valueOf(
          random.nextInt(-ModelTables.LARGEST_NUMBER, ModelTables.LARGEST_NUMBER));
    }
    byte[] key = ModelTables.KEYS.get(random.nextInt(1 + random.nextInt(ModelTables.KEYS.size())));
    return (table.equals("texts") ? "string(x'%s')" : "x'%s'")
        .formatted(HexFormat.of().formatHex(key));
  }

  private String pick(String... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
