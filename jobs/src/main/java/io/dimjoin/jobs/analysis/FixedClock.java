package io.dimjoin.jobs.analysis;

import static org.apache.spark.sql.types.DataTypes.DateType;
import static org.apache.spark.sql.types.DataTypes.StringType;
import static org.apache.spark.sql.types.DataTypes.TimestampNTZType;
import static org.apache.spark.sql.types.DataTypes.TimestampType;

import java.time.ZonedDateTime;
import java.util.Locale;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.LeafExpression;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.expressions.RuntimeReplaceable;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.types.DataType;

/**
 * Puts one time in place of {@code now()}, {@code cast('today' as date)} and the like. Spark reads
 * the clock again for each query, and a run has many queries.
 */
record FixedClock(ZonedDateTime now) {

  Expression fix(Expression value) {
    DataType type = value.dataType();
    Optional<ZonedDateTime> time =
        type.equals(DateType) || type.equals(TimestampType) || type.equals(TimestampNTZType)
            ? timeOf(value)
            : Optional.empty();
    return time.isPresent() ? literal(time.get(), type) : value.mapChildren(this::fix);
  }

  private Optional<ZonedDateTime> timeOf(Expression value) {
    if (value instanceof LeafExpression && value.containsPattern(TreePattern.CURRENT_LIKE())) {
      return Optional.of(now);
    }
    if (!(expanded(value) instanceof Cast cast
        && cast.child().foldable()
        && cast.child().dataType().equals(StringType))) {
      return Optional.empty();
    }
    String text = String.valueOf(cast.child().eval(null));
    if (DateTimeUtils.convertSpecialDate(text, now.getZone()).isEmpty()) {
      return Optional.empty();
    }
    // Spark ignores a zone after the word.
    String word = text.strip().toLowerCase(Locale.ROOT).split("[^a-z]", 2)[0];
    return switch (word) {
      case "now" -> Optional.of(now);
      case "today" -> midnight(0);
      case "tomorrow" -> midnight(1);
      case "yesterday" -> midnight(-1);
      default -> Optional.empty();
    };
  }

  /** As the optimizer will see it: {@code to_date(x)}, for example, becomes a cast. */
  private static Expression expanded(Expression value) {
    return value instanceof RuntimeReplaceable shorthand
        ? expanded(shorthand.replacement())
        : value.mapChildren(FixedClock::expanded);
  }

  private Optional<ZonedDateTime> midnight(int daysAhead) {
    return Optional.of(now.toLocalDate().plusDays(daysAhead).atStartOfDay(now.getZone()));
  }

  private static Expression literal(ZonedDateTime time, DataType type) {
    if (type.equals(DateType)) {
      return Literal$.MODULE$.apply(time.toLocalDate());
    }
    return Literal$.MODULE$.apply(
        type.equals(TimestampType) ? time.toInstant() : time.toLocalDateTime());
  }
}
