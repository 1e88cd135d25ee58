package io.dimjoin.jobs.metastore;

import io.dimjoin.testing.Shared;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.MetaException;

/** Hive's own view of the shared metastore, for what Spark cannot see or set. */
public final class HiveClient {
  private HiveClient() {}

  /** Not to be closed: an embedded client shares its thread's store with Spark's. */
  public static HiveMetaStoreClient open() throws MetaException {
    return new HiveMetaStoreClient(conf());
  }

  public static HiveConf conf() {
    HiveConf conf = new HiveConf();
    Shared.spark()
        .sparkContext()
        .hadoopConfiguration()
        .forEach(e -> conf.set(e.getKey(), e.getValue()));
    conf.setBoolean("hive.metastore.schema.verification", false);
    return conf;
  }
}
