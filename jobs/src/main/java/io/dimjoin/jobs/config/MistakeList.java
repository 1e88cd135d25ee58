package io.dimjoin.jobs.config;

import static java.util.stream.Collectors.joining;

import io.dimjoin.DimjoinException;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.Locale;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** What is wrong with a job file, gathered so that its author sees it all at once. */
public final class MistakeList {
  private static final int MAX_NAMES_SHOWN = 40;
  private static final int MAX_QUOTED_LENGTH = 80;

  /** Orders origins such as {@code enrich.conf:14} by file, then line. */
  static final Comparator<String> BY_PLACE =
      Comparator.comparing((String origin) -> StringUtils.substringBeforeLast(origin, ":"))
          .thenComparing(origin -> NumberUtils.toInt(StringUtils.substringAfterLast(origin, ":")));

  private record Mistake(String origin, String message) {}

  private final Set<Mistake> found = new LinkedHashSet<>();

  private Secrets secrets = Secrets.NONE;

  /** Keeps these out of the exception. */
  public void mask(Secrets secrets) {
    this.secrets = secrets;
  }

  Secrets secrets() {
    return secrets;
  }

  public void add(String origin, String message) {
    found.add(new Mistake(origin, message.replaceAll("\\s*\\R\\s*", " ")));
  }

  public int count() {
    return found.size();
  }

  /** Has a line for each mistake, in the order of the file. */
  public DimjoinException toException() {
    return DimjoinException.invalid(
        found.stream()
            .sorted(Comparator.comparing(Mistake::origin, BY_PLACE))
            .map(mistake -> mistake.origin() + ": " + secrets.mask(mistake.message()))
            .collect(joining("\n")));
  }

  public void throwIfAny() {
    if (!found.isEmpty()) {
      throw toException();
    }
  }

  /** The user's text in quotes, cut to fit in a message. */
  public static String quote(String text) {
    return "'" + StringUtils.abbreviate(text.strip(), MAX_QUOTED_LENGTH) + "'";
  }

  /** Sentences that follow a wrong name: the one that was likely meant, and all that exist. */
  public static String choices(String wrong, String label, Collection<String> names) {
    if (names.isEmpty()) {
      return "";
    }
    String shown = names.stream().distinct().limit(MAX_NAMES_SHOWN).collect(joining(", "));
    String more =
        names.size() > MAX_NAMES_SHOWN ? " and " + (names.size() - MAX_NAMES_SHOWN) + " more" : "";
    return suggestion(wrong, names) + " " + label + ": " + shown + more + ".";
  }

  private static String suggestion(String wrong, Collection<String> names) {
    // Two edits cover a pair of swapped letters.
    int tolerance = wrong.length() < 3 ? 1 : Math.max(2, wrong.length() / 3);
    return names.stream()
        .min(
            Comparator.comparing((String name) -> distance(wrong, name))
                .thenComparing(name -> Math.abs(name.length() - wrong.length())))
        .filter(name -> distance(wrong, name) <= tolerance)
        .map(name -> " Did you mean '" + name + "'?")
        .orElse("");
  }

  private static int distance(String one, String other) {
    return LevenshteinDistance.getDefaultInstance()
        .apply(one.toLowerCase(Locale.ROOT), other.toLowerCase(Locale.ROOT));
  }
}
