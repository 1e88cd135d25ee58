package io.dimjoin.jobs.output;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.iceberg.IcebergTable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.LocalDate;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.collections4.map.LRUMap;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.fs.Path;
import org.apache.iceberg.exceptions.NotFoundException;

/**
 * What dimjoin stores with an Iceberg output. A table property for each day names a file with that
 * day's records, and changes in the same commit as the rows. Unlike a snapshot's summary, a
 * property never expires. The files are in {@code _dimjoin}, which Iceberg's removal of orphan
 * files skips. Thread-safe.
 */
final class IcebergRecords {
  static final String VERSION = "dimjoin.version";
  static final String FACT = "dimjoin.fact";
  static final String FACT_HASH = "dimjoin.fact-hash";

  /** The ids of the columns that jobs have added to their own facts, with commas between them. */
  static final String ADDED_COLUMNS = "dimjoin.added-columns";

  static final String CURRENT_VERSION = "1";
  private static final String DAY = "dimjoin.day.";
  private static final int DAYS_KEPT = 16;

  /**
   * @param record without files, whose names change at each compaction
   * @param partitions by the directory of each partition of the table, its fingerprint
   * @param columns the ids of the columns that the files were written with
   */
  record Unit(UnitRecord record, Map<String, String> partitions, List<Integer> columns) {}

  /** A day's units, by their directories. */
  record Day(Map<String, Unit> units) {}

  private final Map<String, Day> files = Collections.synchronizedMap(new LRUMap<>(DAYS_KEPT));

  static void checkVersion(IcebergTable table) {
    String version = table.metadata().property(VERSION, CURRENT_VERSION);
    if (!version.equals(CURRENT_VERSION)) {
      throw DimjoinException.invalid(
          "Table %s has dimjoin's format version %s, and this dimjoin reads version %s. Use a newer dimjoin."
              .formatted(table, version, CURRENT_VERSION));
    }
  }

  static String unfinishedProperty(String command) {
    return "dimjoin.unfinished." + DigestUtils.sha256Hex(command).substring(0, 32);
  }

  static String dayProperty(LocalDate day) {
    return DAY + day;
  }

  static Set<String> addedColumns(Map<String, String> properties) {
    return new TreeSet<>(
        List.of(StringUtils.split(properties.getOrDefault(ADDED_COLUMNS, ""), ',')));
  }

  /** The days that have records, newest first. */
  static List<LocalDate> days(IcebergTable table) {
    return table.metadata().properties().keySet().stream()
        .filter(name -> name.startsWith(DAY))
        .map(name -> LocalDate.parse(name.substring(DAY.length())))
        .sorted(Comparator.reverseOrder())
        .toList();
  }

  Map<String, Unit> read(IcebergTable table, LocalDate day) {
    String location = table.metadata().property(dayProperty(day), null);
    if (location == null) {
      return Map.of();
    }
    return files
        .computeIfAbsent(
            location,
            unused -> {
              try (InputStream in = table.operations().io().newInputFile(location).newStream()) {
                return RecordJson.parse(in.readAllBytes(), new Path(location), Day.class);
              } catch (NotFoundException e) {
                throw DimjoinException.invalid(
                    "%s, which holds dimjoin's records of %s, is gone. Restore it, or unset the property %s of table %s and run that day with --take-over."
                        .formatted(location, day, dayProperty(day), table));
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            })
        .units();
  }

  /** Returns the new file's location. It counts only once a commit has put it in the property. */
  String write(IcebergTable table, LocalDate day, Map<String, Unit> units) {
    Day records = new Day(units);
    try {
      String location =
          write(table, "days/" + day + "-" + UUID.randomUUID(), RecordJson.bytes(records));
      files.put(location, records);
      return location;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static String write(IcebergTable table, String name, byte[] json) throws IOException {
    String location =
        StringUtils.removeEnd(table.metadata().location(), "/") + "/_dimjoin/" + name + ".json";
    try (OutputStream out = table.operations().io().newOutputFile(location).createOrOverwrite()) {
      out.write(json);
    }
    return location;
  }

  /** Whether the first directory is the second, or above it. */
  static boolean holds(String outer, String inner) {
    return (inner + "/").startsWith(outer + "/");
  }
}
