package io.dimjoin.hbase;

import io.dimjoin.DimjoinException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.ParentNotDirectoryException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.TableDescriptor;
import org.apache.hadoop.hbase.mapreduce.TableSnapshotInputFormatImpl;
import org.apache.hadoop.hbase.mapreduce.TableSnapshotInputFormatImpl.InputSplit;
import org.apache.hadoop.hbase.snapshot.RestoreSnapshotHelper;
import org.apache.hadoop.hbase.snapshot.SnapshotDescriptionUtils;
import org.apache.hadoop.hbase.snapshot.SnapshotManifest;
import org.apache.hadoop.hbase.snapshot.SnapshotTTLExpiredException;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.CommonFSUtils;
import org.apache.hadoop.hbase.util.FSUtils;
import org.apache.hadoop.security.AccessControlException;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot read straight from HBase's files. The splits are read here and never handed to Spark,
 * which would drop them all: they report a length of zero.
 */
final class SnapshotFiles implements RowStore {
  private final Configuration conf;
  private final String snapshot;
  private final String links;
  private final Runnable heard;
  private @Nullable SnapshotManifest manifest;
  private @Nullable Path linked;

  /**
   * @param links the name of a directory, under HBase's staging directory, for links to the files
   * @param heard told of each sign of life during a scan
   */
  SnapshotFiles(Cluster cluster, String snapshot, String links, Runnable heard) {
    if (!cluster.properties().containsKey(HConstants.HBASE_DIR)) {
      throw DimjoinException.invalid(
          "Reading snapshot '%s' needs hbase.rootdir. Set it in hbase.properties, or put hbase-site.xml on the class path."
              .formatted(snapshot));
    }
    this.conf = cluster.configuration();
    this.snapshot = snapshot;
    this.links = links;
    this.heard = heard;
  }

  TableDescriptor descriptor() throws IOException {
    return manifest().getTableDescriptor();
  }

  /** Makes the links that scans read through. */
  void restore() throws IOException {
    try {
      Path directory = linkDirectory();
      if (!fs().mkdirs(directory)) {
        throw badLinkDirectory(null);
      }
      linked = directory;
      RestoreSnapshotHelper.copySnapshotForScanner(conf, fs(), root(), directory, snapshot);
    } catch (SnapshotTTLExpiredException e) {
      throw DimjoinException.inputMissing("Snapshot '%s' has expired.".formatted(snapshot));
    } catch (IllegalArgumentException | AccessControlException | ParentNotDirectoryException e) {
      throw badLinkDirectory(e);
    }
    fs().deleteOnExit(linkDirectory());
  }

  private DimjoinException badLinkDirectory(@Nullable Exception cause) {
    return new DimjoinException(
        DimjoinException.Kind.INVALID,
        "Reading snapshot '%s' needs a directory for links, and cannot use %s. Set hbase.fs.tmp.dir to one that this user may write, on the file system of hbase.rootdir but outside it."
            .formatted(snapshot, conf.get(HConstants.TEMPORARY_FS_DIRECTORY_KEY)),
        cause);
  }

  boolean discard() throws IOException {
    if (linked == null) {
      return false;
    }
    fs().cancelDeleteOnExit(linked);
    return fs().delete(linked, true);
  }

  @Override
  public void scan(Scan scan, Predicate<Result> more) throws IOException {
    Configuration onRoot = new Configuration(conf);
    // The record reader opens the default file system, not that of hbase.rootdir.
    CommonFSUtils.setFsDefault(onRoot, root());
    for (var region : regions(scan)) {
      // A region without its links would open as an empty one, and make every key a miss.
      if (!fs().exists(FSUtils.getRegionDirFromRootDir(linkDirectory(), region))) {
        throw new FileNotFoundException("its links under " + linkDirectory() + " are gone");
      }
      var reader = new TableSnapshotInputFormatImpl.RecordReader();
      try {
        reader.initialize(split(region, scan), onRoot);
        heard.run();
        while (reader.nextKeyValue()) {
          heard.run();
          if (!more.test(reader.getCurrentValue())) {
            return;
          }
        }
      } finally {
        reader.close();
      }
    }
  }

  /** In order. HBase's own choice leaves out a region that starts with the scan's last key. */
  private List<? extends RegionInfo> regions(Scan scan) throws IOException {
    byte[] first = scan.getStartRow();
    byte[] last = scan.getStopRow();
    return TableSnapshotInputFormatImpl.getRegionInfosFromManifest(manifest()).stream()
        .filter(region -> region.isLast() || Bytes.compareTo(first, region.getEndKey()) < 0)
        .filter(region -> last.length == 0 || Bytes.compareTo(region.getStartKey(), last) <= 0)
        .sorted(RegionInfo.COMPARATOR)
        .toList();
  }

  @SuppressWarnings("deprecation") // The split takes no other kind of region.
  private InputSplit split(RegionInfo region, Scan scan) throws IOException {
    return new InputSplit(
        descriptor(), new org.apache.hadoop.hbase.HRegionInfo(region), null, scan, linkDirectory());
  }

  @Override
  public List<byte[]> regionStarts() throws IOException {
    return TableSnapshotInputFormatImpl.getRegionInfosFromManifest(manifest()).stream()
        .map(region -> region.getStartKey())
        .toList();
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
