package io.dimjoin.jobs.config;

import com.typesafe.config.ConfigObject;
import com.typesafe.config.ConfigRenderOptions;
import com.typesafe.config.ConfigUtil;
import com.typesafe.config.ConfigValue;
import com.typesafe.config.ConfigValueType;
import io.dimjoin.DimjoinException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a job file that Typesafe Config would need minutes or gigabytes for. The library cannot
 * be interrupted, so its work is estimated first. One instance counts a file and all its includes.
 */
final class ReadLimits {
  static final int MAX_MEGABYTES = 16;
  private static final int MAX_INCLUDES = 1_000;

  /** The library may copy a block for each setting that it adds. This allows 10,000 in one. */
  private static final long MAX_COPIES = 10_000L * 10_001 / 2 + 100_000;

  /** The library's work for a setting that builds on its earlier values grows with their cube. */
  private static final double MAX_ADDITION_WORK = Math.pow(100, 3) + 10_000;

  /** Strings and comments are matched only to skip what is inside them. */
  private static final Pattern TOKEN =
      Pattern.compile(
          "(?s)\"{3}.*?\"{3,}|\"(?:[^\"\\\\\\n]++|\\\\.)*+\"|(?:#|//)[^\\n]*"
              + "|\\$\\{\\??([^}]*)}|[=:]\\s*\\{|[=:{}]");

  private final IdentityHashMap<ConfigValue, Double> sizes = new IdentityHashMap<>();
  private int files;
  private long characters;
  private long copies;
  private int substitutions;
  private double additionWork;

  /** Counts a file before it is parsed. */
  void add(FileLocation file, String text) {
    characters += text.length();
    if (files++ > MAX_INCLUDES || characters > MAX_MEGABYTES << 20) {
      throw DimjoinException.invalid(
          "%s: a job file can have 1,000 includes, and %d MB with them, at most."
              .formatted(file, MAX_MEGABYTES));
    }
    Deque<Integer> outerBlocks = new ArrayDeque<>();
    int settings = 0;
    int previousEnd = 0;
    for (Matcher token = TOKEN.matcher(text); token.find(); previousEnd = token.end()) {
      switch (text.charAt(token.start())) {
        case '$' -> copies += ++substitutions;
        case '}' -> settings = outerBlocks.isEmpty() ? 0 : outerBlocks.pop();
        case '=', ':', '{' -> {
          String before = text.substring(previousEnd, token.start());
          if (before.endsWith("+")) {
            // a += b stands for a = ${?a} [b].
            copies += ++substitutions;
          }
          String key =
              before.substring(Math.max(before.lastIndexOf('\n'), before.lastIndexOf(',')) + 1);
          // A block that is an item of a list has no key, and is not merged into another.
          if (text.charAt(token.start()) != '{' || !(key.isBlank() || key.strip().endsWith("["))) {
            settings += key.contains(".") ? 2 : 1;
            copies += settings;
          }
          if (text.charAt(token.end() - 1) == '{') {
            outerBlocks.push(settings);
            settings = 0;
          }
        }
        default -> {}
      }
      if (copies > MAX_COPIES) {
        throw DimjoinException.invalid(
            file
                + ": a job file can have 10,000 settings in one block (7,000 with dotted names), or 10,000 substitutions, at"
                + " most. Large blocks count together.");
      }
    }
  }

  /** Estimates the size after substitution, which can double with each line. */
  void checkSubstitutions(FileLocation file, ConfigObject root) {
    if (substitutions > 0 && size(root, root) > MAX_MEGABYTES << 20) {
      throw tooLarge(file);
    }
    if (additionWork > MAX_ADDITION_WORK) {
      throw DimjoinException.invalid(
          file
              + ": a job file can add to a setting 100 times at most, with += or a reference to itself. Several such settings count together. Write the value in one piece.");
    }
  }

  static DimjoinException tooLarge(FileLocation file) {
    return DimjoinException.invalid(
        "%s: its substitutions make it larger than %d MB.".formatted(file, MAX_MEGABYTES));
  }

  @SuppressWarnings("ReferenceEquality") // equals throws on unresolved values.
  private double size(ConfigValue value, ConfigObject root) {
    // A cycle counts as nothing here. The library reports it.
    Double known = sizes.putIfAbsent(value, 0.0);
    if (known != null) {
      return known;
    }
    double size = 0;
    if (HoconValue.type(value) == ConfigValueType.OBJECT) {
      for (String key : ((ConfigObject) value).keySet()) {
        size += 1 + size(Objects.requireNonNull(HoconValue.member(value, key)), root);
      }
    } else {
      // Only its rendering shows the parts of an unresolved value. If a path is set more than once,
      // each value follows this comment, oldest first, and may refer to the one before.
      String text = value.render(ConfigRenderOptions.concise().setComments(true));
      int additions = 0;
      for (String layer : text.split("# +unmerged value.*\n", -1)) {
        double before = size;
        int selfReferences = 0;
        size += layer.length();
        for (Matcher token = TOKEN.matcher(layer); token.find(); ) {
          ConfigValue target = token.group(1) == null ? null : find(root, token.group(1));
          if (target == value) {
            size += selfReferences++ == 0 ? 0 : before;
          } else if (target != null) {
            size += size(target, root);
          }
        }
        additions += Math.min(1, selfReferences);
      }
      additionWork += Math.pow(additions, 3);
    }
    sizes.put(value, size);
    return size;
  }

  private static @Nullable ConfigValue find(ConfigObject root, String path) {
    ConfigValue value = root;
    // The brackets ask for a list from the environment.
    for (String key : ConfigUtil.splitPath(path.replace("[]", ""))) {
      value = HoconValue.member(value, key);
    }
    return value;
  }
}
