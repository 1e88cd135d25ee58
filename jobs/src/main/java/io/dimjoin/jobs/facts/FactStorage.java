package io.dimjoin.jobs.facts;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.facts.FactUnit.PinnedFile;
import io.dimjoin.jobs.metastore.PartitionName;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.fs.UnsupportedFileSystemException;
import org.apache.hadoop.hdfs.protocol.HdfsFileStatus;

/** The file systems that hold the facts. Paths are taken as they are, never as globs. */
final class FactStorage {
  /** The entries that one request to an object store lists. */
  private static final int PAGE = 1_000;

  private final Configuration hadoop;

  FactStorage(Configuration hadoop) {
    this.hadoop = hadoop;
  }

  /** Empty only if the directory is known not to exist. */
  Optional<DirectoryListing> list(Path directory) {
    try {
      FileStatus[] entries;
      try {
        // The calls that give block locations also ask for permissions, for which the local file
        // system starts a process for each file.
        entries = fileSystem(directory).listStatus(directory);
      } catch (FileNotFoundException e) {
        if (isLocal(directory)) {
          confirmAbsent(local(directory).toPath());
        }
        return Optional.empty();
      }
      return Optional.of(
          DirectoryListing.of(
              isLocal(directory) ? withOmitted(qualified(directory), entries) : entries));
    } catch (IOException e) {
      throw unreadable(directory, e);
    }
  }

  /** Lists a directory that its parent's listing has shown. */
  DirectoryListing listKnown(Path directory) {
    return list(directory)
        .orElseThrow(
            () ->
                DimjoinException.unavailable(
                    "%s has vanished since the run began. Run again when the facts have stopped changing."
                        .formatted(directory),
                    null));
  }

  /**
   * True for a Parquet file, even one that is cut short, and a directory with any file below it.
   */
  boolean mayHoldRows(FileStatus entry) {
    Path path = entry.getPath();
    if (entry.isDirectory()) {
      return listKnown(path).visible().stream()
          .anyMatch(below -> !below.isDirectory() || mayHoldRows(below));
    }
    if (path.getName().endsWith(".parquet")) {
      return true;
    }
    try (InputStream in = fileSystem(path).open(path)) {
      // An encrypted file starts with PARE.
      return new String(in.readNBytes(4), StandardCharsets.US_ASCII).matches("PAR[1E]");
    } catch (IOException e) {
      throw unreadable(path, e);
    }
  }

  /** Hadoop also says "not found" of a broken link, and of a path that it may not look at. */
  private static void confirmAbsent(java.nio.file.Path path) throws IOException {
    for (java.nio.file.Path above = path; above != null; above = above.getParent()) {
      try {
        BasicFileAttributes own =
            Files.readAttributes(above, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
        if (own.isSymbolicLink() && Files.notExists(above)) {
          throw new IOException(
              "%s is a link to %s, which does not exist. Mount that volume, or correct the link."
                  .formatted(above, Files.readSymbolicLink(above)));
        }
        // Throws the cause if a link cannot be followed for another reason.
        Files.readAttributes(above, BasicFileAttributes.class);
        return;
      } catch (NoSuchFileException absent) {
        // Check its parent next.
      }
    }
  }

  /**
   * Hadoop's listing of a local disk leaves out each entry that it cannot look at. These are added
   * as directories, so that only a run that needs them fails, when it lists them.
   */
  private static FileStatus[] withOmitted(Path directory, FileStatus[] entries) {
    File folder = new File(directory.toUri().getPath());
    Set<String> names = new HashSet<>(List.of(ArrayUtils.nullToEmpty(folder.list())));
    Arrays.stream(entries).forEach(entry -> names.remove(entry.getPath().getName()));
    List<FileStatus> all = new ArrayList<>(List.of(entries));
    for (String name : names) {
      File entry = new File(folder, name);
      if (PartitionName.isHidden(name) || entry.exists()) {
        continue;
      }
      if (StringUtils.containsAny(name, '?', '\uFFFD')) {
        throw DimjoinException.invalid(
            "This locale cannot read the name of %s, so its rows would be lost. Set LC_ALL=C.UTF-8, and rename it if its name is not UTF-8."
                .formatted(entry));
      }
      all.add(new FileStatus(0, true, 0, 0, 0, new Path(directory + "/" + name)));
    }
    return all.toArray(FileStatus[]::new);
  }

  boolean isLocal(Path path) {
    return "file".equals(fileSystem(path).getUri().getScheme());
  }

  private File local(Path path) {
    return new File(qualified(path).toUri().getPath());
  }

  boolean exists(Path path) {
    try {
      return fileSystem(path).exists(path);
    } catch (IOException e) {
      throw unreadable(path, e);
    }
  }

  /**
   * False for a name that a directory is known not to have. On an object store a look at one name
   * costs two requests, so this lists the directory if that takes only one.
   */
  Predicate<String> mayHave(Path directory) {
    try {
      FileSystem fs = fileSystem(directory);
      if (!ObjectStores.holds(fs, directory)) {
        return any -> true;
      }
      Set<String> listed = new HashSet<>();
      RemoteIterator<FileStatus> entries = fs.listStatusIterator(directory);
      while (listed.size() < PAGE && entries.hasNext()) {
        listed.add(entries.next().getPath().getName());
      }
      return name -> listed.size() == PAGE || listed.contains(name);
    } catch (FileNotFoundException absent) {
      return any -> false;
    } catch (IOException e) {
      throw unreadable(directory, e);
    }
  }

  Path qualified(Path path) {
    return fileSystem(path).makeQualified(path);
  }

  /** A normalized form of a path, only for comparing: it may not be possible to open it. */
  Path canonical(Path path) {
    URI uri = qualified(path).toUri();
    String scheme = uri.getScheme().toLowerCase(Locale.ROOT);
    String authority = StringUtils.lowerCase(uri.getAuthority(), Locale.ROOT);
    return new Path(
        scheme,
        scheme.equals("hdfs") ? StringUtils.removeEnd(authority, ":8020") : authority,
        uri.getPath());
  }

  /** Follows mount points, as of viewfs, and a local disk's links, as far as the path exists. */
  Path resolved(Path path) {
    try {
      Path target = qualified(path);
      if (!isLocal(target) && fileSystem(target).getChildFileSystems() != null) {
        target = mounted(fileSystem(target), target);
      }
      return isLocal(target) ? new Path("file", null, local(target).getCanonicalPath()) : target;
    } catch (IOException e) {
      throw unreadable(path, e);
    }
  }

  static Path mounted(FileSystem fs, Path path) throws IOException {
    try {
      return fs.resolvePath(path);
    } catch (FileNotFoundException absent) {
      return path.isRoot()
          ? path
          : new Path(mounted(fs, path.getParent()), new Path(null, null, path.getName()));
    }
  }

  /**
   * Whether two resolved paths, which differ at most in scheme and authority, are one directory. A
   * cluster has many names: its hosts, their addresses, its name service, WebHDFS. So this compares
   * what the two names lead to.
   */
  boolean isSame(Path a, Path b) {
    if (canonical(a).equals(canonical(b))) {
      return true;
    }
    try {
      FileStatus first = fileSystem(a).getFileStatus(a);
      FileStatus second = fileSystem(b).getFileStatus(b);
      // The directory may have changed between the two calls.
      return isSame(first, second) || isSame(fileSystem(a).getFileStatus(a), second);
    } catch (FileNotFoundException absent) {
      return false;
    } catch (IOException e) {
      throw unreadable(a, e);
    }
  }

  private static boolean isSame(FileStatus a, FileStatus b) {
    boolean otherInode =
        a instanceof HdfsFileStatus first
            && b instanceof HdfsFileStatus second
            && first.getFileId() != second.getFileId();
    // Object stores give their directories no time of their own.
    return !otherInode
        && (a instanceof HdfsFileStatus || b instanceof HdfsFileStatus)
        && a.getModificationTime() == b.getModificationTime();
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

  /**
   * One directory's entries.
   *
   * @param visible the directories and the files with bytes in them that a reader would see, sorted
   * @param hidden the names that readers skip
   */
  record DirectoryListing(List<FileStatus> visible, Set<String> hidden) {
    static final String SUCCESS = "_SUCCESS";

    static DirectoryListing of(FileStatus[] entries) {
      return new DirectoryListing(
          Arrays.stream(entries)
              .filter(entry -> !PartitionName.isHidden(entry.getPath().getName()))
              .filter(entry -> entry.isDirectory() || entry.getLen() > 0)
              .sorted(Comparator.comparing(FileStatus::getPath))
              .toList(),
          Arrays.stream(entries)
              .map(entry -> entry.getPath().getName())
              .filter(PartitionName::isHidden)
              .collect(Collectors.toSet()));
    }

    boolean hasSuccessFile() {
      return hidden.contains(SUCCESS);
    }

    List<FileStatus> directories() {
      return visible.stream().filter(FileStatus::isDirectory).toList();
    }

    List<PinnedFile> files() {
      return visible.stream().filter(entry -> !entry.isDirectory()).map(PinnedFile::of).toList();
    }
  }
}
