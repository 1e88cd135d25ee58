package io.dimjoin.jobs.parquet;

import io.dimjoin.jobs.parquet.FactFooterReader.FileTraits;
import io.dimjoin.jobs.parquet.ParquetField.Placed;
import java.io.IOException;
import java.util.BitSet;
import java.util.function.Consumer;
import org.apache.parquet.VersionParser;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.ColumnReader;
import org.apache.parquet.column.ColumnWriteStore;
import org.apache.parquet.column.ColumnWriter;
import org.apache.parquet.column.impl.ColumnReaderImpl;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.FieldRepetitionType;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.hadoop.CodecFactory;
import org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.parquet.io.ParquetDecodingException;
import org.apache.parquet.io.api.PrimitiveConverter;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.Type;
import org.apache.parquet.schema.Type.Repetition;
import org.jspecify.annotations.Nullable;

/**
 * Encodes one leaf of a source row group again, value by value. It remembers its place, so that it
 * can fill several output row groups.
 */
final class LeafRewriter {
  private final Placed target;
  private final @Nullable ColumnReader from;
  private final @Nullable ValueCopier copier;

  /** The deepest levels that are kept. For an absent field, they are those of its parent. */
  private final Placed kept;

  /** Writes a row for a leaf that reads nothing from the source. */
  private final Consumer<ColumnWriter> filler;

  private long valuesLeft;
  private int row;

  LeafRewriter(
      ColumnLayout.Leaf leaf,
      Placed target,
      ParquetInput in,
      ThriftFooter footer,
      RowGroup group,
      CodecFactory codecs) {
    this.target = target;
    this.filler =
        leaf instanceof ColumnLayout.Constant constant
            ? constant.value()
            : to -> to.writeNull(0, 0);
    Placed source;
    if (leaf instanceof ColumnLayout.Constant) {
      kept = target;
      source = null;
      copier = null;
    } else if (leaf instanceof ColumnLayout.Absent absent) {
      kept = absent.parent();
      source = kept.definition() == 0 ? null : kept.leaves().get(0);
      copier = null;
    } else if (leaf instanceof ColumnLayout.Converted converted) {
      source = kept = converted.from();
      copier = converted.copier();
    } else {
      source = kept = ((ColumnLayout.Copied) leaf).from();
      copier = ValueCopier.same(source.field().element().type);
    }
    if (source == null) {
      from = null;
      return;
    }
    ColumnMetaData chunk = group.columns.get(source.firstChunk()).meta_data;
    if (!ChunkPageReader.hasCodec(chunk.codec)) {
      throw FileTraits.cannotDecode(source.name(), in, ChunkPageReader.missingCodec(chunk.codec));
    }
    ColumnDescriptor column = source.descriptor();
    valuesLeft = chunk.num_values;
    from =
        new ColumnReaderImpl(
            column,
            new ChunkPageReader(in, chunk, column, codecs),
            new PrimitiveConverter() {},
            writer(footer));
  }

  /**
   * Null if the name has no known form. The reader needs it only to repair old parquet-mr pages.
   */
  private static VersionParser.@Nullable ParsedVersion writer(ThriftFooter footer) {
    try {
      return VersionParser.parse(footer.createdBy());
    } catch (VersionParser.VersionParseException | RuntimeException e) {
      return null;
    }
  }

  /**
   * Appends a chunk of these rows, which must all come after those of the last call.
   *
   * @param rows by position in the source's row group
   */
  ParquetOutput.Chunk appendTo(ParquetOutput file, BitSet rows, PageEncoder encoder)
      throws IOException {
    MessageType schema = schemaOfOnlyLeaf();
    ColumnChunkPageWriteStore pages = encoder.newPages(schema);
    ColumnWriteStore writers = encoder.newWriters(schema, pages);
    ColumnWriter to = writers.getColumnWriter(schema.getColumns().get(0));
    for (int end = rows.length(); row < end; row++) {
      boolean keep = rows.get(row);
      if (from != null) {
        passRow(from, to, keep);
      } else if (keep) {
        filler.accept(to);
      }
      if (keep) {
        writers.endRecord();
      }
    }
    writers.flush();
    ParquetOutput.Chunk chunk = file.append(schema, rows.cardinality(), pages).get(0);
    writers.close();
    // The encoder does not know how the values of a newer type are ordered.
    return target.field().newerType().isEmpty() ? chunk : chunk.withoutBounds();
  }

  /** A row's values run up to the next one whose repetition level is 0. */
  private void passRow(ColumnReader reader, ColumnWriter to, boolean keep) {
    if (valuesLeft == 0) {
      throw new ParquetDecodingException("it has fewer rows than its row group");
    }
    int present = reader.getDescriptor().getMaxDefinitionLevel();
    do {
      int repetition = reader.getCurrentRepetitionLevel();
      int definition = reader.getCurrentDefinitionLevel();
      if (keep && copier != null && definition == present) {
        copier.copy(reader, to, repetition, definition);
      } else {
        if (keep && repetition <= kept.repetition()) {
          to.writeNull(repetition, Math.min(definition, kept.definition()));
        }
        if (definition == present) {
          reader.skip();
        }
      }
      reader.consume();
    } while (--valuesLeft > 0 && reader.getCurrentRepetitionLevel() != 0);
  }

  /** Pages depend only on a leaf's type and its highest levels, so any path with those will do. */
  private MessageType schemaOfOnlyLeaf() {
    Type type =
        target
            .field()
            .edited(copy -> copy.setRepetition_type(FieldRepetitionType.REQUIRED))
            .primitive();
    for (int level = 0; level < target.definition(); level++) {
      type =
          new GroupType(
              level < target.repetition() ? Repetition.REPEATED : Repetition.OPTIONAL,
              "level",
              type);
    }
    return new MessageType("leaf", type);
  }
}
