package io.dimjoin.jobs.source;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.warehouse.PartitionName;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;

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

  /** The files of a partition's own directory, which may hold nothing else. */
  List<SourceFile> files(String advice) {
    for (FileStatus entry : visible) {
      if (entry.isDirectory()) {
        throw misplaced(entry.getPath(), "a directory", "data files", advice);
      }
    }
    return visible.stream().map(Listing::pin).toList();
  }

  static SourceFile pin(FileStatus file) {
    return new SourceFile(file.getPath().toUri(), file.getLen(), file.getModificationTime());
  }

  static DimjoinException misplaced(Path path, String found, String expected, String advice) {
    return DimjoinException.invalid(
        "%s is %s, where only %s belong. Move it away, start its name with a dot, or %s."
            .formatted(path, found, expected, advice));
  }
}
