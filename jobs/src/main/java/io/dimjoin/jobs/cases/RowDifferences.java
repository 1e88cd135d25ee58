package io.dimjoin.jobs.cases;

import static io.dimjoin.jobs.config.MistakeList.choices;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.typesafe.config.ConfigUtil;
import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.cases.JobCase.ExpectedRow;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.StreamSupport;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Compares rows in any order, and in the columns that the expected ones name. A row that is there
 * twice must be expected twice.
 */
final class RowDifferences {
  private final StructType schema;
  private final CaseValues caseValues;
  private final List<String> lines = new ArrayList<>();
  private final Set<String> compared = new HashSet<>();

  private RowDifferences(StructType schema, CaseValues caseValues) {
    this.schema = schema;
    this.caseValues = caseValues;
  }

  static List<String> between(
      List<ExpectedRow> expected, Dataset<Row> output, CaseValues caseValues) {
    RowDifferences differences = new RowDifferences(output.schema(), caseValues);
    List<ExpectedRow> typed = expected.stream().map(differences::typed).toList();
    if (differences.lines.isEmpty()) {
      differences.compare(typed, output.collectAsList());
    }
    return differences.lines;
  }

  /** With each name and value formatted as in the output. */
  private ExpectedRow typed(ExpectedRow row) {
    ObjectNode values = JsonNodeFactory.instance.objectNode();
    for (var member : row.values().properties()) {
      String name = member.getKey();
      Optional<StructField> field =
          Arrays.stream(schema.fields()).filter(f -> f.name().equalsIgnoreCase(name)).findFirst();
      if (field.isPresent()) {
        compared.add(field.get().name());
        try {
          Object value = caseValues.parse(member.getValue(), field.get().dataType());
          values.set(field.get().name(), caseValues.format(value, field.get().dataType()));
        } catch (DimjoinException e) {
          lines.add("%s: %s: %s".formatted(row.origin(), name, e.getMessage()));
        }
      } else if (compared.add(name)) {
        lines.add(
            "%s: the output has no column '%s'.%s"
                .formatted(
                    row.origin(),
                    name,
                    choices(name, "Its columns", List.of(schema.fieldNames()))));
      }
    }
    return new ExpectedRow(row.origin(), values);
  }

  private void compare(List<ExpectedRow> expected, List<Row> output) {
    List<JsonNode> extra = new ArrayList<>();
    output.forEach(row -> extra.add(shown(caseValues.format(row, schema))));
    extra.sort(Comparator.comparing(JsonNode::toString));
    List<ExpectedRow> missing = new ArrayList<>();
    for (ExpectedRow row : expected) {
      ExpectedRow whole = new ExpectedRow(row.origin(), shown(row.values()));
      if (!extra.remove(whole.values())) {
        missing.add(whole);
      }
    }
    for (ExpectedRow row : missing) {
      Optional<JsonNode> partner = partner(row, missing, extra);
      partner.ifPresent(extra::remove);
      lines.add(row.origin() + ": " + partner.map(p -> describe(row, p)).orElse("no such row"));
      lines.add("  - " + hocon(row.values()));
      partner.ifPresent(actual -> lines.add("  + " + hocon(actual)));
    }
    if (!extra.isEmpty()) {
      lines.add("not expected:");
      extra.forEach(row -> lines.add("  + " + hocon(row)));
    }
  }

  /** All columns if none is named, which gives a new case rows to start from. */
  private JsonNode shown(JsonNode row) {
    ObjectNode values = JsonNodeFactory.instance.objectNode();
    for (String name : schema.fieldNames()) {
      if (compared.isEmpty() || compared.contains(name)) {
        values.set(name, row.get(name));
      }
    }
    return values;
  }

  /** The row that is most like this one, unless that is more like another or not at all. */
  private static Optional<JsonNode> partner(
      ExpectedRow row, List<ExpectedRow> missing, List<JsonNode> extra) {
    List<ExpectedRow> later = missing.subList(missing.indexOf(row), missing.size());
    return extra.stream()
        .filter(actual -> likeness(row, actual) > 0)
        .filter(
            actual -> later.stream().allMatch(o -> likeness(o, actual) <= likeness(row, actual)))
        .max(Comparator.comparing(actual -> likeness(row, actual)));
  }

  private static long likeness(ExpectedRow row, JsonNode actual) {
    return actual.properties().stream()
        .filter(column -> !column.getValue().isNull())
        .filter(column -> column.getValue().equals(row.values().get(column.getKey())))
        .count();
  }

  private static String describe(ExpectedRow row, JsonNode actual) {
    return actual.properties().stream()
        .filter(column -> !column.getValue().equals(row.values().get(column.getKey())))
        .map(
            column ->
                "%s is %s, not %s"
                    .formatted(
                        column.getKey(),
                        hocon(column.getValue()),
                        hocon(row.values().path(column.getKey()))))
        .collect(joining("; "));
  }

  /** As it could be pasted into a case file. */
  private static String hocon(JsonNode value) {
    if (value.isObject()) {
      return value.properties().stream()
          .map(member -> word(member.getKey()) + " = " + hocon(member.getValue()))
          .collect(joining(", ", "{ ", " }"));
    }
    if (value.isArray()) {
      return StreamSupport.stream(value.spliterator(), false)
          .map(RowDifferences::hocon)
          .collect(joining(", ", "[", "]"));
    }
    if (value.isNull()) {
      return "null";
    }
    return value.asText().matches("-?\\d+\\.\\d+") ? value.asText() : word(value.asText());
  }

  private static String word(String text) {
    return text.matches("(?!null$|include$)-?[\\p{L}\\p{N}_]+")
        ? text
        : ConfigUtil.quoteString(text);
  }
}
