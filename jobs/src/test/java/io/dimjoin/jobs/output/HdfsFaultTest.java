package io.dimjoin.jobs.output;

import org.junit.jupiter.api.Tag;

/** The same faults on an HDFS cluster, where each of the many calls is a remote one. */
@Tag("platforms")
class HdfsFaultTest extends FaultTest {
  @Override
  Disk disk() {
    return Disk.HDFS;
  }
}
