package io.dimjoin.jobs.expression;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A Spark SQL expression of a job file that parses and works on one row at a time. */
public final class Expression {

  /** Where an expression stands, which decides what it may hold. */
  public enum Use {
    WHERE,
    KEY,
    SELECT
  }

  final String text;
  final String origin;
  final Use use;
  final int start;
  final int end;
  final List<Reference> references;
  private final @Nullable String alias;
  private final @Nullable String star;

  Expression(
      String text,
      String origin,
      Use use,
      int start,
      int end,
      List<Reference> references,
      @Nullable String alias,
      @Nullable String star) {
    this.text = text;
    this.origin = origin;
    this.use = use;
    this.start = start;
    this.end = end;
    this.references = references;
    this.alias = alias;
    this.star = star;
  }

  /** Empty where the text does not parse. That and any other fault is added to the mistakes. */
  public static Optional<Expression> parse(String text, String origin, Use use, Mistakes mistakes) {
    return new ExpressionReader(text, origin, use, mistakes).read();
  }

  /** The name after {@code as}; else, for a column or a part of one, its last name. */
  public Optional<String> name() {
    return Optional.ofNullable(alias)
        .or(
            () ->
                references.stream()
                    .filter(reference -> reference.start() == start)
                    .map(Reference::last)
                    .filter(last -> last.end() == end)
                    .map(Reference.Step::name)
                    .findFirst());
  }

  boolean isNamedAfter(String column) {
    return name().filter(column::equalsIgnoreCase).isPresent();
  }

  /** {@code NAME} for {@code NAME.*}, and the empty string for {@code *}. */
  public Optional<String> star() {
    return Optional.ofNullable(star);
  }
}
