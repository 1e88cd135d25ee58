package io.dimjoin.jobs.config;

import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigOrigin;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Turns the library's descriptions, such as {@code merge of a.conf: 3-5,b.conf: 1}, into a file and
 * line.
 */
final class HoconOrigins {
  private static final Pattern PLACE =
      Pattern.compile("\\G(?:merge of |,)*(.+?)(?:: (\\d+)(?:-(\\d+))?(?=,|$)|(?<=--set)(?=,)|$)");

  private HoconOrigins() {}

  /** Where a block starts in a file, as {@code a.conf:3}; {@code --set} if it is in none. */
  static String ofBlock(ConfigOrigin origin) {
    return places(origin)
        .map(place -> format(place.group(1), place.group(2)))
        .filter(place -> !place.equals(SetArguments.ORIGIN))
        .findFirst()
        .orElse(SetArguments.ORIGIN);
  }

  /** Of a value that is set more than once, the place that wins: the first file's last line. */
  static String ofValue(ConfigOrigin origin) {
    return places(origin)
        .map(place -> format(place.group(1), place.group(place.group(3) == null ? 2 : 3)))
        .findFirst()
        .orElse(origin.description());
  }

  /** The exception's message without the place that it starts with. */
  static String problem(ConfigException e) {
    String message = String.valueOf(e.getMessage());
    // Its advice to use a properties file does not hold here.
    message = message.replaceAll(",? or you (may be able to|could) rename the file [^)]*", "");
    return e.origin() == null
        ? message
        : StringUtils.removeStart(message, e.origin().description() + ": ");
  }

  private static Stream<MatchResult> places(ConfigOrigin origin) {
    return PLACE.matcher(origin.description()).results();
  }

  private static String format(String file, @Nullable String line) {
    return line == null || file.equals(SetArguments.ORIGIN) ? file : file + ":" + line;
  }
}
