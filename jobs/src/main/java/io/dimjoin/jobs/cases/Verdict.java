package io.dimjoin.jobs.cases;

import java.util.List;

/**
 * How a case came out.
 *
 * @param problems lines for a person, none if the case passed
 */
public record Verdict(List<String> problems) {
  public Verdict {
    problems = List.copyOf(problems);
  }

  public boolean passed() {
    return problems.isEmpty();
  }
}
