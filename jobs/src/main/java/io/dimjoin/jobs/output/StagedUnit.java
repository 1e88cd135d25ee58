package io.dimjoin.jobs.output;

import static org.apache.commons.lang3.Validate.isTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.fs.Path;

/**
 * A unit whose files are written and checked, and not yet visible.
 *
 * @param directory its place under the output's root, such as {@code app_id=1/day=20180303}
 * @param files from each task's file in {@link SwapSession#scratch} to its path relative to the
 *     unit
 */
public record StagedUnit(String directory, Map<Path, String> files, UnitRecord record) {
  public StagedUnit {
    files = Map.copyOf(files);
    files.values().forEach(OutputPaths::checkVisible);
    isTrue(
        Set.copyOf(files.values()).size() == files.size(),
        "Two files of %s have one name",
        directory);
  }

  /** The directories of the partitions that have files, under the output's root. */
  List<String> partitions() {
    return files.values().stream()
        .map(file -> StringUtils.substringBeforeLast(directory + "/" + file, "/"))
        .distinct()
        .sorted()
        .toList();
  }
}
