package io.dimjoin.jobs.facts;

import io.dimjoin.jobs.facts.FactUnit.PinnedFile;
import io.dimjoin.jobs.metastore.PartitionName;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.FileStatus;

/**
 * One directory's entries.
 *
 * @param visible the directories and the files with bytes in them that a reader would see, sorted
 * @param hidden the names that readers skip
 */
record DirectoryListing(List<FileStatus> visible, Set<String> hidden) {
  static final String SUCCESS = "_SUCCESS";

  static DirectoryListing of(FileStatus[] entries) {
    return new DirectoryListing(
        Arrays.stream(entries)
            .filter(entry -> !PartitionName.isHidden(entry.getPath().getName()))
            .filter(entry -> entry.isDirectory() || entry.getLen() > 0)
            .sorted(Comparator.comparing(FileStatus::getPath))
            .toList(),
        Arrays.stream(entries)
            .map(entry -> entry.getPath().getName())
            .filter(PartitionName::isHidden)
            .collect(Collectors.toSet()));
  }

  boolean hasSuccessFile() {
    return hidden.contains(SUCCESS);
  }

  List<FileStatus> directories() {
    return visible.stream().filter(FileStatus::isDirectory).toList();
  }

  List<PinnedFile> files() {
    return visible.stream().filter(entry -> !entry.isDirectory()).map(PinnedFile::of).toList();
  }
}
