package io.dimjoin.jobs.expression;

import io.dimjoin.spark.Names;
import java.util.List;
import java.util.function.Function;

/** An expression whose names are tied to columns. */
public final class Resolved {

  /** A reference whose first {@code steps} names stand for the source. */
  record Link(Reference reference, int steps, Source source) {}

  private final Expression expression;
  private final List<Link> links;

  Resolved(Expression expression, List<Link> links) {
    this.expression = expression;
    this.links = links;
  }

  public List<Source> sources() {
    return links.stream().map(Link::source).toList();
  }

  /** The text without its alias, and with each column under the name that it is given here. */
  public String rewrite(Function<Source, String> columnName) {
    StringBuilder sql = new StringBuilder();
    int done = expression.start;
    for (Link link : links) {
      Reference reference = link.reference();
      sql.append(expression.text, done, reference.start());
      sql.append(Names.quote(columnName.apply(link.source())));
      done = reference.last().end();
      sql.append(expression.text, reference.steps().get(link.steps() - 1).end(), done);
      if (reference.namesField()) {
        // Or the new name would show in the struct, and in any JSON made from it.
        sql.append(" as ").append(Names.quote(reference.last().name()));
      }
    }
    return sql.append(expression.text, done, expression.end).toString();
  }
}
