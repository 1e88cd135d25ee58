package io.dimjoin.jobs.config;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.fs.FileSystem;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;

/** A place where a job file, or one that it includes, may be. {@code toString} names it. */
sealed interface FileLocation {
  /** Throws {@link FileNotFoundException} if there is no such file. */
  InputStream open() throws IOException;

  /** The place of a path that is relative to this file's directory, or absolute. */
  FileLocation sibling(String path);

  record Local(Path path) implements FileLocation {
    @Override
    public InputStream open() throws IOException {
      if (Files.notExists(path) || Files.isDirectory(path)) {
        throw new FileNotFoundException(toString());
      }
      return Files.newInputStream(path);
    }

    @Override
    public FileLocation sibling(String other) {
      return new Local(path.resolveSibling(other));
    }

    @Override
    public String toString() {
      return path.toString();
    }
  }

  /** On any of Hadoop's file systems. Hadoop is slow to load, and only this class loads it. */
  record Remote(String uri) implements FileLocation {
    @Override
    public InputStream open() throws IOException {
      var path = new org.apache.hadoop.fs.Path(uri);
      FileSystem files =
          path.getFileSystem(SparkHadoopUtil.get().newConfiguration(new SparkConf()));
      return files.open(path);
    }

    @Override
    public FileLocation sibling(String other) {
      var directory = new org.apache.hadoop.fs.Path(uri).getParent();
      return new Remote(new org.apache.hadoop.fs.Path(directory, other).toString());
    }

    @Override
    public String toString() {
      return uri;
    }
  }
}
