package io.dimjoin.jobs.output;

import io.dimjoin.testing.Shared;
import java.io.IOException;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** The file systems on which publishing is proved. */
enum Disk {
  LOCAL,
  HDFS;

  private static final Configuration CONF = new Configuration();
  private static final Path LOCAL_BASE = new Path(Shared.folder("publish").toUri());

  /** An output whose root does not exist yet. */
  Site newSite() throws IOException {
    FileSystem fs =
        this == HDFS ? Shared.hdfs().getFileSystem() : OutputTable.fileSystem(LOCAL_BASE, CONF);
    Path base = this == HDFS ? new Path("/publish") : LOCAL_BASE;
    return new Site(fs, fs.makeQualified(new Path(base, UUID.randomUUID() + "/the output")));
  }
}
