package io.dimjoin.jobs.config;

import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigOrigin;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** Turns the library's descriptions, such as {@code merge of a.conf: 3-5,b.conf: 1}, into ours. */
final class Origins {
  private static final Pattern PLACE =
      Pattern.compile("\\G(?:merge of |,)*(.+?)(?:: (\\d+)(?:-\\d+)?(?=,|$)|(?<=--set)(?=,)|$)");

  private Origins() {}

  /** The first place in a file, as {@code a.conf:3}; {@code --set} where there is none. */
  static String of(ConfigOrigin origin) {
    List<MatchResult> places = PLACE.matcher(origin.description()).results().toList();
    return places.stream()
        .filter(place -> !place.group(1).equals(Overrides.ORIGIN))
        .map(place -> place.group(1) + (place.group(2) == null ? "" : ":" + place.group(2)))
        .findFirst()
        .orElse(Overrides.ORIGIN);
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
}
