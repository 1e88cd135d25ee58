package io.dimjoin.jobs.parquet;

import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.TextRows;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.Util;

/** Reads and edits Parquet files as bytes, with no code of the product. */
final class TestFiles {
  static final String HOUR = "app_id=1/day=20180303/hour=00";

  private TestFiles() {}

  /** A job that gives the key {@code k} a city. Later settings win. */
  static void job(Sandbox box, String settings) {
    box.job(
        """
        dimensions.d { table = %s, columns.city = "v:city" }
        joins = [{ dimension = d, key = k, select = [city] }]
        %s
        """
            .formatted(Cities.TABLE, settings));
  }

  private static final class Cities {
    static final String TABLE = TextRows.table("u0 city=Xian", "u1 city=Harbin");
  }

  static List<Path> dataFiles(Path directory) throws IOException {
    try (Stream<Path> files = Files.walk(directory)) {
      return files.filter(file -> file.toString().endsWith(".parquet")).sorted().toList();
    }
  }

  static FileMetaData footer(Path file) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    int start = footerStart(bytes);
    return Util.readFileMetaData(new ByteArrayInputStream(bytes, start, bytes.length - start));
  }

  /** The footer's schema elements below the root, as text, up to a column that was added. */
  static List<String> typesBefore(String added, Path file) throws IOException {
    return footer(file).schema.stream()
        .skip(1)
        .takeWhile(element -> !element.name.equals(added))
        .map(SchemaElement::toString)
        .toList();
  }

  static void editFooter(Path file, Consumer<FileMetaData> edit) throws IOException {
    FileMetaData footer = footer(file);
    edit.accept(footer);
    byte[] bytes = Files.readAllBytes(file);
    int start = footerStart(bytes);
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(bytes, 0, start);
    Util.writeFileMetaData(footer, out);
    out.write(ByteBuffer.allocate(4).putInt(Integer.reverseBytes(out.size() - start)).array());
    out.write(bytes, 0, 4);
    replace(file, out.toByteArray());
  }

  /** Also deletes Hadoop's checksum file, which would notice the change first. */
  static void replace(Path file, byte[] bytes) throws IOException {
    Files.write(file, bytes);
    Files.deleteIfExists(file.resolveSibling("." + file.getFileName() + ".crc"));
  }

  private static int footerStart(byte[] file) {
    return file.length - 8 - Integer.reverseBytes(ByteBuffer.wrap(file).getInt(file.length - 8));
  }
}
