package io.dimjoin.jobs.facts;

import java.io.Serializable;
import java.net.URI;
import org.apache.hadoop.fs.FileStatus;

/**
 * A data file as it was when the run was planned.
 *
 * @param uri fully qualified; {@code new Path(uri)} opens it
 */
public record PinnedFile(URI uri, long length, long modified) implements Serializable {
  public static PinnedFile of(FileStatus file) {
    return new PinnedFile(file.getPath().toUri(), file.getLen(), file.getModificationTime());
  }
}
