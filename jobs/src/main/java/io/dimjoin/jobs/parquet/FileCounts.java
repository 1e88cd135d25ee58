package io.dimjoin.jobs.parquet;

import java.io.IOException;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.parquet.hadoop.ParquetFileReader;

/**
 * What the footer of a published file says that it holds.
 *
 * @param columnsWithValues all but those whose statistics show only nulls
 */
public record FileCounts(long rows, Set<String> columnsWithValues) {
  private static final int WINDOW_BYTES = 96 << 10;

  /** A file that is not Parquet any more holds nothing that a reader could get. */
  public static FileCounts read(FileStatus file, Configuration conf) throws IOException {
    try (SourceInput input = new SourceInput(file.getPath(), file.getLen(), WINDOW_BYTES, conf);
        ParquetFileReader reader = Footers.open(input)) {
      return new FileCounts(
          reader.getRecordCount(),
          reader.getRowGroups().stream()
              .flatMap(group -> group.getColumns().stream())
              .filter(chunk -> chunk.getStatistics().getNumNulls() != chunk.getValueCount())
              .map(chunk -> chunk.getPath().toArray()[0])
              .collect(Collectors.toSet()));
    } catch (RuntimeException e) {
      if (String.valueOf(e.getMessage()).contains("is not a Parquet file")) {
        return new FileCounts(0, Set.of());
      }
      throw e;
    }
  }
}
