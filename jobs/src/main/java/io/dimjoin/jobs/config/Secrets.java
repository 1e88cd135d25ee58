package io.dimjoin.jobs.config;

import io.dimjoin.DimjoinException;
import java.io.Serializable;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * The values that a job file takes from the environment. Any of them may be a password or a salt,
 * so messages, reports and plans show {@code ${NAME}} in their place.
 */
public final class Secrets implements Serializable {
  public static final Secrets NONE = new Secrets(Map.of());

  private static final long serialVersionUID = 1L;

  /** Masking a shorter value, such as 1, would make line numbers and counts unreadable. */
  private static final int MIN_LENGTH = 4;

  /** HOCON's form and Spark's. In an include, HOCON puts the block's path before the name. */
  private static final Pattern VARIABLE =
      Pattern.compile("\\$\\{\\??(?:[^{}]*[.:])?\"?([^{}\"]+)\"?}");

  private final Map<String, String> namesByValue;

  private Secrets(Map<String, String> namesByValue) {
    this.namesByValue = Map.copyOf(namesByValue);
  }

  /** Those of the variables that this text, before substitution, refers to. */
  static Secrets usedIn(String hocon, Map<String, String> environment) {
    Map<String, String> names = new HashMap<>();
    for (String name : VARIABLE.matcher(hocon).results().map(match -> match.group(1)).toList()) {
      // Messages may join lines, or show only the first.
      environment
          .getOrDefault(name, "")
          .lines()
          .map(String::strip)
          .filter(line -> line.length() >= MIN_LENGTH)
          .forEach(line -> names.put(line, name));
    }
    return new Secrets(names);
  }

  public String mask(String text) {
    String masked = text;
    // The longest goes first, since it may contain another.
    for (String value :
        namesByValue.keySet().stream()
            .sorted(Comparator.comparingInt(String::length).reversed())
            .toList()) {
      String name = "${" + namesByValue.get(value) + "}";
      masked = masked.replace(value, name);
      // A message may cut long text short in the middle of the value.
      for (int cut = value.length() - 1; cut >= MIN_LENGTH && masked.contains("..."); cut--) {
        masked = masked.replace(value.substring(0, cut) + "...", name + "...");
      }
    }
    return masked;
  }

  /** If the message has a secret, the result has no cause, since that may quote it too. */
  public DimjoinException mask(DimjoinException failure) {
    String whole = failure.getMessage();
    if (mask(whole).equals(whole)) {
      return failure;
    }
    String storable = failure.storableMessage();
    return new DimjoinException(failure.kind(), mask(storable), null)
        .withSample(mask(whole.substring(storable.length()).strip()));
  }
}
