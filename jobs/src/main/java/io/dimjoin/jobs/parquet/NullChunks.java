package io.dimjoin.jobs.parquet;

import io.dimjoin.jobs.parquet.ParquetField.Placed;
import io.dimjoin.jobs.parquet.ParquetOutput.Chunk;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.parquet.format.SchemaElement;

/**
 * The chunks of one row group for the columns that its source lacks. If files have columns of their
 * own, each lacks hundreds. Their pages differ only by type, so each type is encoded once.
 */
final class NullChunks {
  interface Encoding {
    Chunk appendTo(ParquetOutput file) throws IOException;
  }

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Encoded(Chunk chunk, byte[] file) {}

  private final Map<List<Object>, Encoded> byType = new HashMap<>();

  Chunk appendTo(ParquetOutput file, Placed leaf, Encoding encoding) throws IOException {
    SchemaElement unnamed = leaf.field().element().deepCopy().setName("");
    unnamed.unsetField_id();
    List<Object> type =
        List.of(unnamed, leaf.field().newerType(), leaf.definition(), leaf.repetition());
    Encoded encoded = byType.get(type);
    if (encoded == null) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      Chunk chunk;
      try (ParquetOutput memory = new ParquetOutput(bytes)) {
        chunk = encoding.appendTo(memory);
      }
      encoded = new Encoded(chunk, bytes.toByteArray());
      byType.put(type, encoded);
    }
    return file.copy(encoded.chunk(), encoded.file());
  }
}
