package io.dimjoin.testing;

import java.io.IOException;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.params.provider.Arguments;

/** The file systems on which tests keep tables. A test that uses S3 needs the tag "platforms". */
public enum Storage {
  LOCAL,
  HDFS,
  S3;

  public FileSystem fileSystem() throws IOException {
    return switch (this) {
      case LOCAL -> FileSystem.getLocal(new Configuration());
      case HDFS -> Shared.hdfs().getFileSystem();
      case S3 -> S3Store.shared().fileSystem();
    };
  }

  /** The path here that has the same name as a local one. */
  public Path path(java.nio.file.Path local) throws IOException {
    return fileSystem().makeQualified(new Path(local.toString()));
  }

  /** Each kind of table on each of these file systems. */
  public static Stream<Arguments> forEach(Enum<?>[] kinds, Storage... storages) {
    return Stream.of(kinds).flatMap(kind -> Stream.of(storages).map(on -> Arguments.of(kind, on)));
  }
}
