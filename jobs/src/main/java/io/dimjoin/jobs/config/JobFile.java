package io.dimjoin.jobs.config;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigResolveOptions;
import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.expression.Mistakes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkFiles;
import org.jspecify.annotations.Nullable;

/** Finds, reads and checks a job file. Needs neither a Spark session nor HBase. */
public final class JobFile {
  private JobFile() {}

  /**
   * @param file a local path or a Hadoop URI
   * @param sets each as {@code path=value}; they are merged in before substitution
   * @throws DimjoinException with a line for each mistake
   */
  public static Job read(String file, List<String> sets) {
    return read(file, sets, Path.of("").toAbsolutePath());
  }

  static Job read(String file, List<String> sets, Path workingDirectory) {
    if (isOnTheWeb(file)) {
      throw DimjoinException.invalid(
          "A job file is read from a local path or a file system such as hdfs://, not the web.");
    }
    // In cluster mode the path is the submitter's, and the copy that --files ships keeps only the
    // name.
    String name = ShippedFiles.lastName(file);
    List<Supplier<@Nullable FileLocation>> places =
        List.of(
            () ->
                HoconFile.URI.matcher(file).matches()
                    ? new FileLocation.Remote(file)
                    : new FileLocation.Local(Path.of(file)),
            () -> ShippedFiles.find(name).orElse(null),
            () -> new FileLocation.Local(workingDirectory.resolve(name)),
            () ->
                SparkEnv.get() == null
                    ? null
                    : new FileLocation.Local(Path.of(SparkFiles.get(name))));
    List<String> tried = new ArrayList<>();
    for (Supplier<@Nullable FileLocation> place : places) {
      FileLocation document = place.get();
      if (document != null) {
        Optional<String> text = HoconFile.read(document);
        if (text.isPresent()) {
          return parse(document, text.get(), sets, JobReader::job);
        }
        tried.add(document.toString());
      }
    }
    throw DimjoinException.invalid(
        "There is no job file at %s. In cluster mode, ship it and its includes with --files."
            .formatted(String.join(" or ", tried)));
  }

  static boolean isOnTheWeb(String file) {
    return file.matches("(?i)(https?|ftp):/.*");
  }

  /** Gives a file's settings to a reader, which throws if there are any mistakes by its end. */
  static <T> T parse(
      FileLocation document,
      String text,
      List<String> sets,
      BiFunction<HoconValue, Mistakes, T> reader) {
    Mistakes mistakes = new Mistakes();
    HoconFile file = new HoconFile(document, text, 0, mistakes);
    try {
      Config written =
          SetArguments.parse(sets, file.options(SetArguments.ORIGIN), mistakes)
              .withFallback(file.parse());
      Config resolved =
          written
              .withFallback(ConfigFactory.parseMap(Map.of("day", DimensionSpec.DAY)))
              .resolve(ConfigResolveOptions.defaults().setAllowUnresolved(true));
      if (!written.root().containsKey("day")) {
        resolved = resolved.withoutPath("day");
      }
      HoconValue root =
          HoconValue.root(document.toString(), resolved.root(), written.root(), mistakes);
      return reader.apply(root, mistakes);
    } catch (ConfigException e) {
      String origin = e.origin() == null ? document.toString() : HoconOrigins.ofValue(e.origin());
      mistakes.add(origin, HoconOrigins.problem(e));
    } catch (StackOverflowError e) {
      mistakes.add(document.toString(), "its blocks or substitutions nest too deeply.");
    }
    throw mistakes.toException();
  }
}
