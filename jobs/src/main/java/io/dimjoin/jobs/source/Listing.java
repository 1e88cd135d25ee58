package io.dimjoin.jobs.source;

import io.dimjoin.jobs.warehouse.PartitionName;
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
record Listing(List<FileStatus> visible, Set<String> hidden) {
  static final String SUCCESS = "_SUCCESS";

  static Listing of(FileStatus[] entries) {
    return new Listing(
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

  List<SourceFile> files() {
    return visible.stream().filter(entry -> !entry.isDirectory()).map(SourceFile::of).toList();
  }
}
