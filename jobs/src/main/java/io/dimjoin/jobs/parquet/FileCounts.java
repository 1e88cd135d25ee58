package io.dimjoin.jobs.parquet;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.io.ParquetDecodingException;

/**
 * What the footer of a published file says that it holds.
 *
 * @param values how many rows are not null, at most, for each column and for each nested field
 *     under its dotted path, in any letter case
 */
public record FileCounts(long rows, Map<String, Long> values) {

  /** A file that is not Parquet any more holds nothing that a reader could get. */
  public static FileCounts read(FileStatus file, Configuration conf) throws IOException {
    Path path = file.getPath();
    try (var in =
        new ParquetInput(
            path, file.getLen(), ParquetInput.FOOTER_BUFFER, path.getFileSystem(conf))) {
      List<RowGroup> groups = in.footer().metadata().row_groups;
      Map<String, Long> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
      groups.forEach(
          group -> valuesOf(group).forEach((name, count) -> values.merge(name, count, Long::sum)));
      return new FileCounts(groups.stream().mapToLong(RowGroup::getNum_rows).sum(), values);
    } catch (ParquetDecodingException e) {
      return new FileCounts(0, Map.of());
    }
  }

  private static Map<String, Long> valuesOf(RowGroup group) {
    Map<String, Long> values = new HashMap<>();
    for (ColumnChunk chunk : group.columns) {
      ColumnMetaData leaf = chunk.meta_data;
      long nulls = leaf.isSetStatistics() ? Math.max(0, leaf.statistics.null_count) : 0;
      for (int depth = 1; depth <= leaf.path_in_schema.size(); depth++) {
        values.merge(
            String.join(".", leaf.path_in_schema.subList(0, depth)),
            Math.min(group.num_rows, leaf.num_values - nulls),
            Math::max);
      }
    }
    return values;
  }
}
