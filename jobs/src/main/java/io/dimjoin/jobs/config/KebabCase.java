package io.dimjoin.jobs.config;

import java.util.Locale;

/** How job files and reports write a constant: {@code no-source} for {@code NO_SOURCE}. */
public final class KebabCase {
  private KebabCase() {}

  public static String of(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
