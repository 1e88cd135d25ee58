package io.dimjoin.jobs.enrich;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.Storage;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Table;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.example.data.simple.convert.GroupRecordConverter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.hadoop.util.HadoopOutputFile;
import org.apache.parquet.io.ColumnIOFactory;
import org.apache.parquet.io.RecordReader;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;

/**
 * Facts of one column, {@code uid}, and a job that gives each its user's city. Files are written,
 * read and joined here without Spark, which is quick and makes this a judge of its own.
 */
final class Scene {
  /** Where the facts and the output lie. */
  enum Store {
    LOCAL,
    HDFS
  }

  private static final Configuration CONF = new Configuration();
  private static final MessageType FACT =
      MessageTypeParser.parseMessageType("message fact { optional binary uid (STRING); }");

  final Sandbox box = new Sandbox();
  final FileSystem fs;
  final Path facts;
  final Path output;
  final String table;
  private final Map<String, String> cities = new HashMap<>();

  /** Has the users from 0 up to {@code users}, whose cities start with "old". */
  Scene(Store store, int users) throws IOException {
    this(Storage.valueOf(store.name()), users);
  }

  Scene(Storage storage, int users) throws IOException {
    fs = storage.fileSystem();
    Path root = fs.makeQualified(new Path(box.folder.toString()));
    facts = new Path(root, "facts");
    output = new Path(root, "output");
    table = TextRows.table();
    setCities("old", users);
    job();
  }

  Scene(int users) throws IOException {
    this(Store.LOCAL, users);
  }

  static String uid(int user) {
    return "u%05d".formatted(user);
  }

  /** The unit of an app on a day of March 2018. */
  static String unit(int app, int day) {
    return "app_id=%d/day=%s".formatted(app, day(day));
  }

  static String day(int ofMarch) {
    return "201803%02d".formatted(ofMarch);
  }

  void setCities(String prefix, int users) {
    List<String> rows = new ArrayList<>();
    for (int user = 0; user < users; user++) {
      cities.put(uid(user), prefix + user);
      rows.add(uid(user) + " city=" + prefix + user);
    }
    TextRows.put(table, rows);
  }

  /** Deletes these users from the dimension. */
  void removeUsers(IntStream users) throws IOException {
    List<Delete> deletes = new ArrayList<>();
    users.forEach(
        user -> {
          cities.remove(uid(user));
          deletes.add(new Delete(uid(user).getBytes(UTF_8)));
        });
    try (Table open = Shared.hbase().connection().getTable(TableName.valueOf(table))) {
      open.delete(deletes);
    }
  }

  /** Writes the job file anew, with these further lines. */
  void job(String... settings) {
    box.job(
        """
        fact.path = "%s"
        output.path = "%s"
        dimensions.users { table = %s, read = get, columns.city = "v:city" }
        joins = [{ dimension = users, key = uid, select = [city] }]
        %s
        """
            .formatted(facts, output, table, String.join("\n", settings)));
  }

  /** Adds a file with a row for each user from {@code from} up to {@code to}. */
  Path add(String unit, int hour, int from, int to) {
    return add(unit, hour, to - from, row -> uid(from + row));
  }

  Path add(String unit, int hour, int rows, IntFunction<String> uids) {
    Path file = new Path(facts, "%s/hour=%02d/%s.parquet".formatted(unit, hour, UUID.randomUUID()));
    try (ParquetWriter<Group> writer =
        ExampleParquetWriter.builder(HadoopOutputFile.fromPath(file, CONF))
            .withConf(CONF)
            .withType(FACT)
            .build()) {
      for (String uid : IntStream.range(0, rows).mapToObj(uids).toList()) {
        Group row = new SimpleGroup(FACT);
        writer.write(uid == null ? row : row.append("uid", uid));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return file;
  }

  void removeFacts(String directory) throws IOException {
    assertThat(fs.delete(new Path(facts, directory), true)).isTrue();
  }

  JobRun run(int day, String... options) {
    return dimjoin("run", options, "--day=" + day(day));
  }

  JobRun backfill(int from, int to, String... options) {
    return dimjoin("backfill", options, "--from=" + day(from), "--to=" + day(to));
  }

  JobRun status(int from, int to, String... options) {
    return dimjoin("status", options, "--from=" + day(from), "--to=" + day(to));
  }

  private JobRun dimjoin(String command, String[] options, String... days) {
    return box.dimjoin(
        command, Stream.concat(Stream.of(days), Stream.of(options)).toArray(String[]::new));
  }

  /** Each unit's sorted rows, as a join of the present facts and cities gives them. */
  Map<String, List<String>> expected() throws IOException {
    Map<String, List<String>> units = new TreeMap<>();
    read(facts, (unit, hour, row) -> add(units, unit, hour, row, cities.get(text(row, "uid"))));
    units.values().forEach(rows -> rows.sort(null));
    return units;
  }

  /** The same of the output. Any file that a reader would list must be in an hour and readable. */
  Map<String, List<String>> published() throws IOException {
    Map<String, List<String>> units = new TreeMap<>();
    read(output, (unit, hour, row) -> add(units, unit, hour, row, text(row, "city")));
    units.values().forEach(rows -> rows.sort(null));
    return units;
  }

  void assertAllPublished() throws IOException {
    assertThat(published()).isNotEmpty().isEqualTo(expected());
    assertThat(leftovers()).isEmpty();
  }

  /** The digest of each file that a reader would list under a directory of the output. */
  Map<Path, String> digests(String directory) throws IOException {
    Map<Path, String> digests = new TreeMap<>();
    for (FileStatus file : visible(new Path(output, directory))) {
      try (var in = fs.open(file.getPath())) {
        digests.put(file.getPath(), DigestUtils.sha256Hex(in));
      }
    }
    return digests;
  }

  List<FileStatus> leftovers() throws IOException {
    return List.of(fs.globStatus(new Path(output, "_dimjoin/{runs,swaps,kept}/*")));
  }

  private static void add(
      Map<String, List<String>> units, String unit, String hour, Group row, String city) {
    units
        .computeIfAbsent(unit, unused -> new ArrayList<>())
        .add(hour + " " + text(row, "uid") + " " + city);
  }

  private static String text(Group row, String column) {
    return row.getFieldRepetitionCount(column) == 0 ? null : row.getString(column, 0);
  }

  private interface Rows {
    void add(String unit, String hour, Group row);
  }

  private void read(Path root, Rows rows) throws IOException {
    for (FileStatus file : visible(root)) {
      String hour = file.getPath().getParent().getName();
      String unit = StringUtils.substringBetween(file.getPath().toString(), root + "/", "/hour=");
      assertThat(hour).as("the directory of %s", file.getPath()).startsWith("hour=");
      try (var reader = ParquetFileReader.open(HadoopInputFile.fromStatus(file, CONF))) {
        MessageType schema = reader.getFileMetaData().getSchema();
        for (PageReadStore pages; (pages = reader.readNextRowGroup()) != null; ) {
          RecordReader<Group> records =
              new ColumnIOFactory()
                  .getColumnIO(schema)
                  .getRecordReader(pages, new GroupRecordConverter(schema));
          for (long row = 0; row < pages.getRowCount(); row++) {
            rows.add(unit, hour, records.read());
          }
        }
      }
    }
  }

  List<FileStatus> visible(Path directory) throws IOException {
    List<FileStatus> files = new ArrayList<>();
    if (fs.exists(directory)) {
      for (FileStatus entry : fs.listStatus(directory)) {
        if (!StringUtils.startsWithAny(entry.getPath().getName(), "_", ".")) {
          files.addAll(entry.isFile() ? List.of(entry) : visible(entry.getPath()));
        }
      }
    }
    return files;
  }
}
