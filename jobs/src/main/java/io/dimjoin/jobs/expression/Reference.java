package io.dimjoin.jobs.expression;

import java.util.List;
import java.util.Set;

/**
 * A name in an expression with the fields and literal subscripts that follow it, as in {@code
 * device.value['city']}. How many of the steps name the column is for a {@link Scope} to say.
 *
 * @param start where it begins in the expression's text
 * @param variables those of the lambdas around it, in lower case
 * @param namesField whether it stands alone in a struct, which names a field after it
 */
record Reference(int start, List<Step> steps, Set<String> variables, boolean namesField) {

  /**
   * One name of the path.
   *
   * @param end where it ends in the expression's text
   */
  record Step(String name, boolean isSubscript, int end) {}

  String name(int step) {
    return steps.get(step).name();
  }

  /** Whether the first name is followed by a dot, and so may be a join's or {@code fact}. */
  boolean isDotted() {
    return steps.size() > 1 && !steps.get(1).isSubscript();
  }

  Step last() {
    return steps.get(steps.size() - 1);
  }
}
