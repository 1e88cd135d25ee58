package io.dimjoin.jobs.output;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.jspecify.annotations.Nullable;

/**
 * The local disk, with the guarantees that publishing needs. Hadoop's local file system turns a
 * failed rename into a copy, forks {@code chmod} for each new file, leaves checksum files, and
 * reports a full disk as an {@code Error}. Here new files get the process's umask; {@link
 * OutputPermissions} changes that.
 */
final class LocalOutputFileSystem extends RawLocalFileSystem {

  static LocalOutputFileSystem create(Configuration conf) throws IOException {
    LocalOutputFileSystem disk = new LocalOutputFileSystem();
    disk.initialize(URI.create("file:///"), conf);
    return disk;
  }

  @Override
  public String getScheme() {
    return "file";
  }

  @Override
  protected OutputStream createOutputStreamWithMode(
      Path path, boolean append, @Nullable FsPermission permission) throws IOException {
    return append
        ? Files.newOutputStream(local(path), StandardOpenOption.APPEND)
        : Files.newOutputStream(local(path));
  }

  @Override
  public boolean mkdirs(Path path) throws IOException {
    java.nio.file.Path directory = local(path);
    if (!directory.toFile().isDirectory()) {
      Files.createDirectories(directory);
    }
    return true;
  }

  @Override
  public boolean mkdirs(Path path, FsPermission permission) throws IOException {
    return mkdirs(path);
  }

  /** As {@code rename(2)}: replaces a file or an empty directory, and never copies. */
  @Override
  public boolean rename(Path from, Path to) throws IOException {
    Files.move(local(from), local(to), StandardCopyOption.ATOMIC_MOVE);
    return true;
  }

  @Override
  public boolean delete(Path path, boolean recursive) throws IOException {
    return recursive ? deleteTree(local(path)) : Files.deleteIfExists(local(path));
  }

  /** Follows no link, and works even if another process deletes the same tree. */
  private static boolean deleteTree(java.nio.file.Path path) throws IOException {
    try {
      if (Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)) {
        for (java.nio.file.Path entry : entries(path)) {
          deleteTree(entry);
        }
      }
      return Files.deleteIfExists(path);
    } catch (NoSuchFileException gone) {
      return false;
    }
  }

  /** Hadoop says "not found" of any file that it cannot open, whatever the cause. */
  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    try {
      return super.open(path, bufferSize);
    } catch (FileNotFoundException e) {
      try {
        Files.newInputStream(local(path)).close();
      } catch (NoSuchFileException absent) {
        throw e;
      }
      return super.open(path, bufferSize);
    }
  }

  /** Unlike {@link File#exists}, fails if a parent directory cannot be read. */
  @Override
  public boolean exists(Path path) throws IOException {
    try {
      attributes(local(path));
      return true;
    } catch (NoSuchFileException absent) {
      return false;
    }
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    try {
      return status(makeQualified(path), attributes(local(path)));
    } catch (NoSuchFileException absent) {
      throw new FileNotFoundException(path + " does not exist");
    }
  }

  /**
   * Starts again if an entry disappears meanwhile, so that a renamed one is listed under one of its
   * names.
   */
  @Override
  public FileStatus[] listStatus(Path path) throws IOException {
    while (true) {
      FileStatus directory = getFileStatus(path);
      if (!directory.isDirectory()) {
        return new FileStatus[] {directory};
      }
      try {
        List<FileStatus> listing = new ArrayList<>();
        for (java.nio.file.Path entry : entries(local(path))) {
          Path child = OutputPaths.child(directory.getPath(), entry.getFileName().toString());
          listing.add(status(child, attributes(entry)));
        }
        return listing.toArray(FileStatus[]::new);
      } catch (NoSuchFileException gone) {
        // Renamed or deleted since it was listed.
      }
    }
  }

  private static List<java.nio.file.Path> entries(java.nio.file.Path directory) throws IOException {
    List<java.nio.file.Path> entries = new ArrayList<>();
    try (DirectoryStream<java.nio.file.Path> stream = Files.newDirectoryStream(directory)) {
      stream.forEach(entries::add);
    } catch (DirectoryIteratorException e) {
      throw e.getCause();
    }
    return entries;
  }

  /** Those of a link's target, or of the link itself if it is broken. */
  private static BasicFileAttributes attributes(java.nio.file.Path path) throws IOException {
    BasicFileAttributes own =
        Files.readAttributes(path, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
    return own.isSymbolicLink() && Files.exists(path)
        ? Files.readAttributes(path, BasicFileAttributes.class)
        : own;
  }

  private FileStatus status(Path path, BasicFileAttributes attributes) {
    return new FileStatus(
        attributes.size(),
        attributes.isDirectory(),
        1,
        getDefaultBlockSize(path),
        attributes.lastModifiedTime().toMillis(),
        path);
  }

  private java.nio.file.Path local(Path path) throws IOException {
    return javaPath(makeQualified(path));
  }

  static java.nio.file.Path javaPath(Path absolute) throws IOException {
    try {
      return java.nio.file.Path.of(absolute.toUri().getPath());
    } catch (InvalidPathException e) {
      throw new IOException(
          "This locale cannot encode the file name " + absolute + "; set LC_ALL=C.UTF-8", e);
    }
  }
}
