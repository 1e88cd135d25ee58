package io.dimjoin.jobs.config;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigParseOptions;
import com.typesafe.config.ConfigUtil;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The {@code path=value} arguments of {@code --set}. */
final class SetArguments {
  static final String ORIGIN = "--set";

  /**
   * Holds {@code joins.NAME.x} until the joins are read. A list cannot be merged into, and a join's
   * name may itself come from a substitution.
   */
  static final String JOINS = "--set joins";

  static final Pattern SUBSTITUTION = Pattern.compile("\\$\\{[^}]*}");

  private SetArguments() {}

  /** Later ones win. Substitutions are left open. */
  static Config parse(List<String> sets, ConfigParseOptions options, MistakeList mistakes) {
    Config merged = ConfigFactory.empty(ORIGIN);
    for (String set : sets) {
      int equals = set.indexOf('=');
      if (equals <= 0) {
        mistakes.add(ORIGIN, MistakeList.quote(set) + " is not of the form path=value.");
        continue;
      }
      String path = set.substring(0, equals).strip();
      try {
        String line = path(path) + " = " + value(set.substring(equals + 1));
        merged = ConfigFactory.parseString(line, options).withFallback(merged);
      } catch (ConfigException e) {
        mistakes.add(ORIGIN, path + " cannot be read: " + HoconOrigins.problem(e));
      }
    }
    return merged;
  }

  private static String path(String path) {
    List<String> names = new ArrayList<>(ConfigUtil.splitPath(path));
    if (names.size() > 1 && names.get(0).equals("joins")) {
      names.set(0, JOINS);
    }
    return ConfigUtil.joinPath(names);
  }

  /** The shell has removed the user's quotes, so all but HOCON's own forms is plain text. */
  private static String value(String value) {
    if (value.strip().matches("(?s)null|[\\[{\"].*")) {
      return value;
    }
    StringBuilder hocon = new StringBuilder();
    Matcher substitution = SUBSTITUTION.matcher(value);
    int done = 0;
    while (substitution.find()) {
      hocon.append(quote(value.substring(done, substitution.start()))).append(substitution.group());
      done = substitution.end();
    }
    return value.isEmpty() ? "\"\"" : hocon.append(quote(value.substring(done))).toString();
  }

  /** Adds nothing for no text, so that a substitution on its own can stand for a list. */
  private static String quote(String text) {
    return text.isEmpty() ? "" : ConfigUtil.quoteString(text);
  }
}
