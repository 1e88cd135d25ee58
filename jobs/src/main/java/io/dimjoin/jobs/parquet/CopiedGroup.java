package io.dimjoin.jobs.parquet;

import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.parquet.io.SeekableInputStream;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.Type;

/** The columns of a source row group that are copied byte for byte. */
final class CopiedGroup implements SplicedFile.OwnColumns {
  private final Map<ColumnPath, CopiedChunk> chunks = new HashMap<>();
  private final SeekableInputStream from;

  /** Reads all indexes before any chunk is copied, since they lie together at the file's end. */
  CopiedGroup(
      ParquetFileReader reader,
      BlockMetaData group,
      Collection<String> columns,
      SeekableInputStream from)
      throws IOException {
    this.from = from;
    Set<String> wanted = new HashSet<>(columns);
    for (ColumnChunkMetaData chunk : group.getColumns()) {
      if (wanted.contains(chunk.getPath().toArray()[0])) {
        chunks.put(chunk.getPath(), CopiedChunk.read(reader, chunk));
      }
    }
  }

  @Override
  public void appendTo(ParquetFileWriter file, String source, Type target) throws IOException {
    for (ColumnDescriptor leaf : new MessageType("target", target).getColumns()) {
      String[] path = leaf.getPath().clone();
      path[0] = source;
      Objects.requireNonNull(chunks.get(ColumnPath.get(path))).appendTo(file, leaf, from);
    }
  }
}
