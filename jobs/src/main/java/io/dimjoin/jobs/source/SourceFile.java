package io.dimjoin.jobs.source;

import java.io.Serializable;
import java.net.URI;
import org.apache.hadoop.fs.FileStatus;

/**
 * A data file as it was when the run was planned.
 *
 * @param uri fully qualified; {@code new Path(uri)} opens it
 */
public record SourceFile(URI uri, long length, long modified) implements Serializable {
  public static SourceFile of(FileStatus file) {
    return new SourceFile(file.getPath().toUri(), file.getLen(), file.getModificationTime());
  }
}
