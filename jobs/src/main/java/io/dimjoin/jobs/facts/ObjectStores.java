package io.dimjoin.jobs.facts;

import java.io.IOException;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.hadoop.fs.CommonPathCapabilities;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Tells which file systems have no atomic rename, and charge for each request. */
public final class ObjectStores {
  private static final Set<String> SCHEMES =
      Set.of("s3a", "s3", "s3n", "gs", "oss", "cos", "cosn", "obs", "swift", "wasb", "wasbs");

  private ObjectStores() {}

  /** Whether a path, which need not exist, is on an object store. It follows viewfs mounts. */
  public static boolean holds(FileSystem fs, Path path) throws IOException {
    String scheme = fs.getUri().getScheme();
    if (scheme.equals("viewfs")) {
      Path target = FactStorage.mounted(fs, path);
      return !"viewfs".equals(target.toUri().getScheme())
          && holds(target.getFileSystem(fs.getConf()), target);
    }
    return SCHEMES.contains(scheme)
        || Stream.<Class<?>>iterate(fs.getClass(), Objects::nonNull, Class::getSuperclass)
            .anyMatch(type -> type.getSimpleName().equals("S3AFileSystem"))
        // Azure has ACLs only in an account that has real directories.
        || (scheme.startsWith("abfs")
            && !fs.hasPathCapability(path, CommonPathCapabilities.FS_ACLS));
  }
}
