package io.dimjoin.jobs.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimjoin.DimjoinException;
import java.io.ByteArrayInputStream;
import java.net.URI;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.util.Utils;

/**
 * The files that {@code spark-submit --files} names, as the driver can reach them before Spark has
 * started. Only YARN's cluster mode puts them in its working directory. Elsewhere they are read
 * from where they were submitted.
 */
public final class ShippedFiles {
  private static final String HBASE_SITE = "hbase-site.xml";

  private ShippedFiles() {}

  /** The file that was shipped under the last name of this path: shipping drops directories. */
  static Optional<FileLocation> find(String path) {
    String name = lastName(path);
    Optional<FileLocation> onYarn = find(name, "spark.yarn.dist.files");
    if (onYarn.isPresent() && "cluster".equals(System.getProperty("spark.submit.deployMode"))) {
      return Optional.of(new FileLocation.Local(Path.of(name).toAbsolutePath()));
    }
    return onYarn.or(() -> find(name, "spark.files"));
  }

  private static Optional<FileLocation> find(String name, String setting) {
    for (String entry : System.getProperty(setting, "").split(",")) {
      if (entry.isBlank()) {
        continue;
      }
      URI uri = Utils.resolveURI(entry.strip());
      String path = Objects.requireNonNullElse(uri.getPath(), "");
      if (name.equals(Objects.requireNonNullElse(uri.getFragment(), lastName(path)))
          && !JobFile.isOnTheWeb(entry)) {
        return Optional.of(
            uri.getScheme().matches("file|local")
                ? new FileLocation.Local(Path.of(path))
                : new FileLocation.Remote(
                    new org.apache.hadoop.fs.Path(uri.getScheme(), uri.getAuthority(), path)
                        .toString()));
      }
    }
    return Optional.empty();
  }

  static String lastName(String path) {
    return path.substring(path.lastIndexOf('/') + 1);
  }

  /** Adds a shipped {@code hbase-site.xml}, which Spark rarely puts on the driver's class path. */
  public static void addHBaseSite(Configuration hadoop) {
    Optional<FileLocation> site = find(HBASE_SITE);
    if (site.isEmpty()) {
      return;
    }
    // Without it the client would connect to whichever HBase the other settings name.
    String text =
        HoconFile.read(site.get())
            .orElseThrow(
                () ->
                    DimjoinException.invalid(
                        "--files names %s, which is not there.".formatted(site.get())));
    try {
      hadoop.addResource(new ByteArrayInputStream(text.getBytes(UTF_8)), HBASE_SITE);
      // Hadoop may delay parsing until the first read.
      hadoop.size();
    } catch (RuntimeException e) {
      throw DimjoinException.invalid(
          "%s is not a Hadoop configuration file: %s"
              .formatted(site.orElseThrow(), ExceptionUtils.getRootCause(e).getMessage()));
    }
  }
}
