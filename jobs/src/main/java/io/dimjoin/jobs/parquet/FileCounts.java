package io.dimjoin.jobs.parquet;

import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.io.ParquetDecodingException;

/**
 * What the footer of a published file says that it holds.
 *
 * @param columnsWithValues all but those whose statistics show only nulls
 */
public record FileCounts(long rows, Set<String> columnsWithValues) {

  /** A file that is not Parquet any more holds nothing that a reader could get. */
  public static FileCounts read(FileStatus file, Configuration conf) throws IOException {
    Path path = file.getPath();
    try (var in =
        new ParquetInput(
            path, file.getLen(), ParquetInput.FOOTER_BUFFER, path.getFileSystem(conf))) {
      List<RowGroup> groups = in.footer().metadata().row_groups;
      return new FileCounts(
          groups.stream().mapToLong(RowGroup::getNum_rows).sum(),
          groups.stream()
              .flatMap(group -> group.columns.stream())
              .filter(chunk -> !ThriftFooter.hasOnlyNulls(chunk))
              .map(chunk -> chunk.meta_data.path_in_schema.get(0))
              .collect(Collectors.toSet()));
    } catch (ParquetDecodingException e) {
      return new FileCounts(0, Set.of());
    }
  }
}
