package io.dimjoin.hbase;

import io.dimjoin.DimjoinException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.TableDescriptor;
import org.apache.hadoop.hbase.mapreduce.TableSnapshotInputFormatImpl;
import org.apache.hadoop.hbase.mapreduce.TableSnapshotInputFormatImpl.InputSplit;
import org.apache.hadoop.hbase.snapshot.RestoreSnapshotHelper;
import org.apache.hadoop.hbase.snapshot.SnapshotDescriptionUtils;
import org.apache.hadoop.hbase.snapshot.SnapshotManifest;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.CommonFSUtils;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot read straight from HBase's files. The splits are read here and never handed to Spark,
 * which would drop them all: they report a length of zero.
 */
final class SnapshotFiles implements RowStore {
  private final Configuration conf;
  private final String snapshot;
  private final String links;
  private @Nullable SnapshotManifest manifest;

  /**
   * @param links the name of a directory, under HBase's staging directory, for links to the files
   */
  SnapshotFiles(Cluster cluster, String snapshot, String links) {
    if (!cluster.properties().containsKey(HConstants.HBASE_DIR)) {
      throw DimjoinException.invalid(
          "Reading snapshot '%s' needs hbase.rootdir. Set it in hbase.properties, or put hbase-site.xml on the class path."
              .formatted(snapshot));
    }
    this.conf = cluster.configuration();
    this.snapshot = snapshot;
    this.links = links;
    conf.setBoolean(TableSnapshotInputFormatImpl.SNAPSHOT_INPUTFORMAT_LOCALITY_ENABLED_KEY, false);
  }

  TableDescriptor descriptor() throws IOException {
    return manifest().getTableDescriptor();
  }

  /** Makes the links that scans read through. */
  void restore() throws IOException {
    RestoreSnapshotHelper.copySnapshotForScanner(conf, fs(), root(), linkDirectory(), snapshot);
  }

  boolean discard() throws IOException {
    return fs().delete(linkDirectory(), true);
  }

  @Override
  public void scan(Scan scan, Predicate<Result> more) throws IOException {
    List<InputSplit> regions =
        new ArrayList<>(
            TableSnapshotInputFormatImpl.getSplits(
                scan,
                manifest(),
                TableSnapshotInputFormatImpl.getRegionInfosFromManifest(manifest()),
                linkDirectory(),
                conf));
    regions.sort(
        Comparator.comparing(split -> split.getRegionInfo().getStartKey(), Bytes.BYTES_COMPARATOR));
    Configuration onRoot = new Configuration(conf);
    // The record reader opens the default file system, not that of hbase.rootdir.
    CommonFSUtils.setFsDefault(onRoot, root());
    for (InputSplit region : regions) {
      var reader = new TableSnapshotInputFormatImpl.RecordReader();
      try {
        reader.initialize(region, onRoot);
        while (reader.nextKeyValue()) {
          if (!more.test(reader.getCurrentValue())) {
            return;
          }
        }
      } finally {
        reader.close();
      }
    }
  }

  private SnapshotManifest manifest() throws IOException {
    if (manifest == null) {
      if (!fs().exists(SnapshotDescriptionUtils.getCompletedSnapshotDir(snapshot, root()))) {
        throw DimjoinException.inputMissing(
            "There is no snapshot '%s' under %s.".formatted(snapshot, root()));
      }
      manifest = TableSnapshotInputFormatImpl.getSnapshotManifest(conf, snapshot, root(), fs());
    }
    return manifest;
  }

  private Path root() throws IOException {
    return CommonFSUtils.getRootDir(conf);
  }

  private FileSystem fs() throws IOException {
    return root().getFileSystem(conf);
  }

  private Path linkDirectory() throws IOException {
    return fs().makeQualified(new Path(conf.get(HConstants.TEMPORARY_FS_DIRECTORY_KEY), links));
  }

  @Override
  public void close() {}
}
