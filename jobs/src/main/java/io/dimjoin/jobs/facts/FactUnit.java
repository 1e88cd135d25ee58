package io.dimjoin.jobs.facts;

import java.time.LocalDate;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.commons.codec.digest.DigestUtils;

/**
 * What is published whole: a directory down to the deepest of the day column and the columns that
 * {@code --partition} names.
 *
 * @param directory its place under the output's root, such as {@code app_id=1/day=20180303}
 * @param partitions those with files; empty where the source has only a directory
 */
public record FactUnit(String directory, LocalDate day, List<FactPartition> partitions) {

  public List<PinnedFile> files() {
    return partitions.stream().flatMap(partition -> partition.files().stream()).toList();
  }

  /** Changes when a file comes, goes, or has another length or modification time. */
  public String fingerprint() {
    return DigestUtils.sha256Hex(
        files().stream()
            .map(file -> file.uri() + " " + file.length() + " " + file.modified())
            .sorted()
            .collect(Collectors.joining("\n")));
  }
}
