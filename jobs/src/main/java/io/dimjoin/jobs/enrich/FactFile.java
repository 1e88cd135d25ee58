package io.dimjoin.jobs.enrich;

import io.dimjoin.jobs.parquet.Footer;
import io.dimjoin.jobs.source.Partition;
import io.dimjoin.jobs.source.SourceFile;
import org.apache.hadoop.fs.Path;

/** A pinned source file whose footer has been read. */
public record FactFile(SourceFile source, Partition partition, Footer footer) {

  public Path path() {
    return new Path(source.uri());
  }

  /** As {@code _metadata.file_path} spells it. */
  String sparkPath() {
    return new Path(path().toString()).toUri().toString();
  }
}
