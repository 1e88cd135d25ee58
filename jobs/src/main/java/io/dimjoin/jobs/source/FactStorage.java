package io.dimjoin.jobs.source;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.warehouse.PartitionName;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.Locale;
import java.util.Optional;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.UnsupportedFileSystemException;

/** The file systems that facts lie on. Paths are taken as they are, never as globs. */
final class FactStorage {
  private final Configuration hadoop;

  FactStorage(Configuration hadoop) {
    this.hadoop = hadoop;
  }

  /** Empty where the directory is not there. */
  Optional<Listing> list(Path directory) {
    try {
      // The calls that give block locations also ask for permissions, for which the local file
      // system starts a process for each file.
      Listing listing = Listing.of(fileSystem(directory).listStatus(directory));
      refuseUnreadableNames(qualified(directory).toUri());
      return Optional.of(listing);
    } catch (FileNotFoundException e) {
      return Optional.empty();
    } catch (IOException e) {
      throw unreadable(directory, e);
    }
  }

  /** Hadoop's listing of a local disk silently leaves out names that the locale cannot decode. */
  private static void refuseUnreadableNames(URI directory) {
    String[] names =
        "file".equals(directory.getScheme()) ? new File(directory.getPath()).list() : null;
    for (String name : ArrayUtils.nullToEmpty(names)) {
      File entry = new File(directory.getPath(), name);
      if (StringUtils.containsAny(name, '?', '\uFFFD')
          && !PartitionName.isHidden(name)
          && !entry.exists()) {
        throw DimjoinException.invalid(
            "This locale cannot read the name of %s, so its rows would be lost. Set LC_ALL=C.UTF-8, and rename it if its name is not UTF-8."
                .formatted(entry));
      }
    }
  }

  boolean exists(Path path) {
    try {
      return fileSystem(path).exists(path);
    } catch (IOException e) {
      throw unreadable(path, e);
    }
  }

  Path qualified(Path path) {
    return fileSystem(path).makeQualified(path);
  }

  /** One spelling for all those of a path, for comparing. It need not be one that opens. */
  Path canonical(Path path) {
    URI uri = qualified(path).toUri();
    String scheme = uri.getScheme().toLowerCase(Locale.ROOT);
    String authority = StringUtils.lowerCase(uri.getAuthority(), Locale.ROOT);
    return new Path(
        scheme,
        scheme.equals("hdfs") ? StringUtils.removeEnd(authority, ":8020") : authority,
        uri.getPath());
  }

  /** As {@link #canonical}, with a local disk's links followed as far as the path exists. */
  Path real(Path path) {
    Path canonical = canonical(path);
    if (!canonical.toUri().getScheme().equals("file")) {
      return canonical;
    }
    try {
      return new Path("file", null, new File(canonical.toUri().getPath()).getCanonicalPath());
    } catch (IOException e) {
      throw unreadable(path, e);
    }
  }

  private FileSystem fileSystem(Path path) {
    try {
      return path.getFileSystem(hadoop);
    } catch (UnsupportedFileSystemException e) {
      throw DimjoinException.invalid("Cannot open " + path + ": " + e.getMessage() + ".");
    } catch (IOException e) {
      throw unreadable(path, e);
    } catch (IllegalArgumentException e) {
      throw e.getCause() instanceof UnknownHostException ? unreadable(path, e) : e;
    }
  }

  private static DimjoinException unreadable(Path path, Exception cause) {
    return DimjoinException.unavailable("Cannot read " + path + ": " + cause.getMessage(), cause);
  }
}
