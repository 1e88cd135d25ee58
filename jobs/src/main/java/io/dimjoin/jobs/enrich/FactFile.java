package io.dimjoin.jobs.enrich;

import io.dimjoin.jobs.facts.FactUnit.FactPartition;
import io.dimjoin.jobs.facts.FactUnit.PinnedFile;
import io.dimjoin.jobs.facts.ParallelCalls;
import io.dimjoin.jobs.parquet.FactFooterReader;
import io.dimjoin.jobs.parquet.FactFooterReader.FactFooter;
import io.dimjoin.jobs.parquet.FactFooterReader.FileTraits;
import io.dimjoin.jobs.schema.TableSchema;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.fs.Path;

/** A pinned source file whose footer has been read. */
record FactFile(PinnedFile source, FactPartition partition, FactFooter footer) {

  /** Reads the footers of these partitions' files. */
  static List<FactFile> readAll(List<FactPartition> partitions, FactFooterReader footers) {
    return ParallelCalls.map(
        partitions.stream()
            .flatMap(p -> p.files().stream().map(file -> Map.entry(file, p)))
            .toList(),
        file -> new FactFile(file.getKey(), file.getValue(), footers.read(file.getKey())));
  }

  /** The schema merged with those of these files. */
  static TableSchema merge(TableSchema schema, Collection<FactFile> files) {
    Set<FileTraits> seen = new HashSet<>();
    TableSchema union = schema;
    for (FactFile file : files) {
      if (seen.add(file.footer.traits())) {
        union = union.with(file.footer.traits().schema(), file.path().toString());
      }
    }
    return union;
  }

  Path path() {
    return new Path(source.uri());
  }

  /** The path in the format of {@code _metadata.file_path}. */
  String sparkPath() {
    return new Path(path().toString()).toUri().toString();
  }
}
