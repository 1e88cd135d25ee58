package io.dimjoin.jobs.config;

import io.dimjoin.Dimension;
import io.dimjoin.TextFormat;
import io.dimjoin.internal.SqlNames;
import io.dimjoin.internal.table.SparkTable;
import io.dimjoin.jobs.config.Job.LocatedText;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A dimension in a table that Spark reads: {@code path}, {@code spark-table} or {@code query}.
 *
 * @param name in the job file
 * @param optional the columns that may be null in all found rows
 * @param dayFormat the format of {@code ${day}}
 */
public record TableDimensionSpec(
    String name,
    SparkTable table,
    List<LocatedText> optional,
    boolean asOfEndOfDay,
    DateTimeFormatter dayFormat)
    implements DimensionSpec {

  /** Empty if the block is not of this kind. */
  static Optional<DimensionSpec> read(HoconValue block, DateTimeFormatter dayFormat) {
    return Stream.of(SparkTable.Kind.values())
        .filter(kind -> block.get(ValueParsers.word(kind)).isSet())
        .findFirst()
        .map(kind -> read(block, kind, dayFormat));
  }

  private static DimensionSpec read(
      HoconValue block, SparkTable.Kind kind, DateTimeFormatter dayFormat) {
    HoconValue where = block.get(ValueParsers.word(kind));
    Optional<String> text = where.template();
    if (text.filter(String::isBlank).isPresent()) {
      where.refuse("is empty.");
    } else if (kind == SparkTable.Kind.PATH) {
      text.ifPresent(path -> where.attempt(path, ValueParsers::directory));
    }
    HoconValue format = block.get("format");
    HoconValue options = block.get("options");
    for (HoconValue setting : List.of(format, options)) {
      if (setting.isSet() && kind != SparkTable.Kind.PATH) {
        setting.refuse("is for the files at a path.");
      }
    }
    HoconValue key = block.get("key").required();
    if (key.isEmptyList()) {
      key.refuse("is empty. Name the columns that identify a row.");
    }
    HoconValue validFrom = block.get("valid-from");
    HoconValue asOf = block.get("as-of");
    if (asOf.isSet() && !validFrom.isSet()) {
      asOf.refuse("needs valid-from, which says from when each row is valid.");
    }
    TableDimensionSpec spec =
        new TableDimensionSpec(
            block.name(),
            new SparkTable(
                kind,
                text.orElse(""),
                format.text().orElse("parquet").replaceFirst("(?i)^csv$", "csv"),
                ValueParsers.properties(options, option -> option.toLowerCase(Locale.ROOT)),
                key.isList()
                    ? key.texts().stream().map(LocatedText::text).toList()
                    : key.text().stream().toList(),
                validFrom.sql().map(LocatedText::text).orElse(null)),
            block.get("optional").texts(),
            asOf.oneOf(List.of("end-of-day")).isPresent(),
            dayFormat);
    block.refuseOthers();
    return spec;
  }

  /** The table that holds one day's rows. */
  public SparkTable tableOn(LocalDate day) {
    return table.withText(table.kind(), table.text().replace(DAY, dayFormat.format(day)));
  }

  /** What messages call that table. A query is too long for them. */
  public String tableNameOn(LocalDate day) {
    return table.kind() == SparkTable.Kind.QUERY ? name : tableOn(day).text();
  }

  /** The dimension for one day's facts. Days that read the same rows get equal values. */
  public Dimension on(LocalDate day, ZoneId zone, StructType schema) {
    return new Dimension(
        tableNameOn(day),
        DimensionReader.markOptional(SparkTable.columns(schema), optional),
        TextFormat.standard(zone),
        Dimension.OnBadCell.FAIL,
        asOfEndOfDay ? day.plusDays(1).atStartOfDay(zone).toInstant() : null,
        tableOn(day));
  }

  /** With a view of the session in place of the job file's table. */
  public TableDimensionSpec fromView(String view) {
    return new TableDimensionSpec(
        name,
        table.withText(SparkTable.Kind.QUERY, "table " + SqlNames.quote(view)),
        optional,
        asOfEndOfDay,
        dayFormat);
  }

  @Override
  public @Nullable Dimension declared() {
    return null;
  }

  @Override
  public boolean isSameEveryDay() {
    return !asOfEndOfDay && !table.text().contains(DAY);
  }

  /** A name of three parts starts with its catalog. A query uses the metastore if there is one. */
  @Override
  public boolean usesHive() {
    return table.kind() == SparkTable.Kind.SPARK_TABLE
        && (table.text().split("\\.").length < 3 || table.text().startsWith("spark_catalog."));
  }

  @Override
  public Optional<String> problemWithAsOf() {
    if (table.validFrom() == null) {
      return Optional.of("has no valid-from, which says from when each row is valid.");
    }
    return asOfEndOfDay ? Optional.of(DimensionReader.HAS_OWN_AS_OF) : Optional.empty();
  }

  @Override
  public int keyWidth() {
    return table.keyColumns().size();
  }
}
