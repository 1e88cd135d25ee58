package io.dimjoin.jobs.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.facts.CommitLogs;
import io.dimjoin.jobs.facts.FactUnit.PinnedFile;
import io.dimjoin.jobs.facts.ParallelCalls;
import io.dimjoin.jobs.metastore.PartitionName;
import io.dimjoin.jobs.parquet.FileCounts;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * A directory that holds an enriched table. Only {@link #open} and {@link #saveReport} write to it.
 * Units are named by their directories relative to the root, already escaped.
 */
final class OutputDirectory {
  static final int REPORTS_KEPT = 1000;

  private static final String COMMIT_LOG =
      "shows a table with a commit log, which would not list the new files";

  /** Readers such as Dask and Presto use these as the list of a table's files. */
  private static final Set<String> FILE_LISTS = Set.of("_metadata", "_symlink_format_manifest");

  private final OutputStorage storage;
  private final OutputPaths paths;
  private final RunHeartbeat.Timing timing;

  OutputDirectory(FileSystem fs, Path root, RunHeartbeat.Timing timing) {
    this.storage = OutputStorage.at(fs, root);
    this.paths = new OutputPaths(fs.makeQualified(root));
    this.timing = timing;
  }

  static OutputDirectory at(Path root, Configuration conf) {
    FileSystem fs = OutputStorage.get("reach", root, () -> OutputTable.fileSystem(root, conf));
    return new OutputDirectory(fs, root, RunHeartbeat.Timing.DEFAULT);
  }

  /** Qualified. */
  Path root() {
    return paths.root();
  }

  Optional<TableRecord> table() {
    if (OutputStorage.get("read", root(), () -> storage.status(root()))
        .filter(FileStatus::isFile)
        .isPresent()) {
      throw DimjoinException.invalid(
          "The output " + root() + " is a file. Name a directory instead.");
    }
    return OutputStorage.get("read", root(), new TableHistory(storage, paths)::current);
  }

  /**
   * Refuses an output that is partitioned otherwise and, unless {@code takeOver}, one that holds
   * data which dimjoin did not write from this fact table.
   */
  void checkOwner(String fact, List<String> partitionColumns, boolean takeOver) {
    // Look for data first: a concurrent first run records the table before it publishes.
    Optional<String> data = OutputStorage.get("list", root(), () -> anyVisibleFile(""));
    Optional<TableRecord> table = table();
    Optional<Path> log = CommitLogs.around(root(), storage.fs().getConf());
    if (log.isPresent()) {
      throw wouldBreak(log.get(), COMMIT_LOG);
    }
    if (table.isPresent()) {
      checkColumns(table.get().partitionColumns(), partitionColumns);
    } else if (data.isPresent() && takeOver && !columnsOf(data.get()).isEmpty()) {
      checkColumns(columnsOf(data.get()), partitionColumns);
    }
    boolean isOwner = table.filter(t -> t.factHash().equals(TableRecord.hash(fact))).isPresent();
    Optional<String> owner = table.map(TableRecord::fact);
    if (data.isPresent() && !takeOver && !isOwner) {
      String origin =
          owner
              .map(
                  other ->
                      "was written from the fact table %s, not %s. If that is a mistake in the job's fact block, correct it"
                          .formatted(other, fact))
              .orElse("dimjoin did not write, such as " + data.get());
      throw DimjoinException.invalid(
          ("The output %s holds data that %s. To go on with this job as it is, name another output, or pass --take-over once to"
                  + " let this job replace partitions there.")
              .formatted(root(), origin));
    }
  }

  /**
   * The data files that other programs wrote outside these units, by their paths under the root.
   * Refuses an output that has a commit log or a list of its files at any level.
   */
  Map<String, PinnedFile> foreignFilesOutside(Set<String> units) {
    // Without a record of the table, the columns of dimjoin's own files are unknown too.
    boolean recorded = table().isPresent();
    Map<String, PinnedFile> files = new TreeMap<>();
    List<String> level = List.of("");
    while (!level.isEmpty()) {
      List<List<FileStatus>> listings =
          ParallelCalls.map(
              level,
              under -> OutputStorage.get("list", root(), () -> storage.list(paths.unit(under))));
      List<String> next = new ArrayList<>();
      for (int i = 0; i < level.size(); i++) {
        for (FileStatus entry : listings.get(i)) {
          String name = entry.getPath().getName();
          String path = below(level.get(i), entry);
          if (CommitLogs.isLog(name)) {
            throw wouldBreak(entry.getPath(), COMMIT_LOG);
          } else if (FILE_LISTS.contains(name)) {
            throw wouldBreak(
                entry.getPath(), "is a summary file that would not list the new files");
          }
          if (PartitionName.isHidden(name) || units.contains(path)) {
            continue;
          }
          if (entry.isDirectory()) {
            next.add(path);
          } else if (entry.getLen() > 0
              && !(recorded && PublishedUnit.OWN_NAME.matcher(path).matches())) {
            files.put(path, PinnedFile.of(entry));
          }
        }
      }
      level = next;
    }
    return files;
  }

  /** The refusal of an output that publishing would make wrong or unreadable. */
  DimjoinException wouldBreak(Path file, String reason) {
    return DimjoinException.invalid(
        "Publishing would break the table at %s: %s %s. Name another output."
            .formatted(root(), file, reason));
  }

  private void checkColumns(List<String> found, List<String> wanted) {
    if (!found.toString().equalsIgnoreCase(wanted.toString())) {
      throw DimjoinException.invalid(
          ("The output %s is partitioned by %s, and this job by %s. One table cannot hold both:"
                  + " check the job's fact block, or name another output.")
              .formatted(root(), found, wanted));
    }
  }

  private static List<String> columnsOf(String file) {
    return Arrays.stream(file.substring(0, file.lastIndexOf('/') + 1).split("/"))
        .filter(name -> name.contains("="))
        .map(name -> StringUtils.substringBefore(name, "="))
        .toList();
  }

  private Optional<String> anyVisibleFile(String under) throws IOException {
    for (FileStatus entry : visible(under)) {
      String path = below(under, entry);
      Optional<String> found = entry.isDirectory() ? anyVisibleFile(path) : Optional.of(path);
      if (found.isPresent()) {
        return found;
      }
    }
    return Optional.empty();
  }

  /**
   * Empty if the unit is absent, or if dimjoin did not publish exactly this directory as a unit.
   */
  Optional<UnitRecord> record(String unit) {
    return read(paths.unitRecord(unit), UnitRecord.class);
  }

  /** Lists what is in a unit's place, and reads the records that concern it. */
  PublishedUnit unit(String unit) {
    NavigableMap<String, FileStatus> files = new TreeMap<>();
    List<String> recorded = OutputPaths.ancestors(unit);
    OutputStorage.run("list", paths.unit(unit), () -> walk(unit, files, recorded));
    Map<String, UnitRecord> records = new HashMap<>();
    recorded.forEach(directory -> record(directory).ifPresent(r -> records.put(directory, r)));
    return new PublishedUnit(
        unit,
        files,
        records,
        file ->
            OutputStorage.get(
                "read", file.getPath(), () -> FileCounts.read(file, storage.fs().getConf(), null)));
  }

  private void walk(String directory, Map<String, FileStatus> files, List<String> recorded)
      throws IOException {
    for (FileStatus entry : storage.list(paths.unit(directory))) {
      String name = entry.getPath().getName();
      if (name.equals(OutputPaths.UNIT_RECORD)) {
        recorded.add(directory);
      }
      if (PartitionName.isHidden(name) && !isHiddenData(entry)) {
        continue;
      }
      if (entry.isDirectory()) {
        walk(below(directory, entry), files, recorded);
      } else {
        files.put(below(directory, entry), entry);
      }
    }
  }

  /** Such as {@code _audit.csv} or {@code _temporary}. Markers and checksum files hold no data. */
  private static boolean isHiddenData(FileStatus entry) {
    String name = entry.getPath().getName();
    return name.startsWith("_")
        && (entry.isDirectory() || entry.getLen() > 0)
        && !name.equals(OutputPaths.UNIT_RECORD)
        && !name.equals(OutputPaths.SUCCESS);
  }

  boolean exists(String unit) {
    Path directory = paths.unit(unit);
    return OutputStorage.get("read", directory, () -> storage.exists(directory));
  }

  /**
   * The visible directories {@code depth} levels below {@code under}, where "" is the root: sorted,
   * and relative to the root.
   */
  List<String> directories(String under, int depth) {
    if (depth == 0) {
      return exists(under) ? List.of(under) : List.of();
    }
    List<String> found = new ArrayList<>();
    for (FileStatus entry : OutputStorage.get("list", paths.unit(under), () -> visible(under))) {
      if (entry.isDirectory()) {
        String child = below(under, entry);
        found.addAll(depth == 1 ? List.of(child) : directories(child, depth - 1));
      }
    }
    return found;
  }

  private List<FileStatus> visible(String under) throws IOException {
    return storage.list(paths.unit(under)).stream()
        .filter(entry -> !PartitionName.isHidden(entry.getPath().getName()))
        .sorted()
        .toList();
  }

  private static String below(String under, FileStatus entry) {
    return (under.isEmpty() ? "" : under + "/") + entry.getPath().getName();
  }

  List<String> unitsBeingReplaced() {
    return OutputStorage.get(
        "read",
        paths.swaps(),
        () -> {
          List<String> units = new ArrayList<>();
          for (SwapDirectory swap : SwapDirectory.all(storage, paths)) {
            swap.journals(storage.names(swap.directory()))
                .forEach(journal -> units.addAll(journal.units()));
          }
          return units;
        });
  }

  SwapSession open(String runId) {
    return OutputStorage.get(
        "write to", root(), () -> SwapSession.open(storage, paths, runId, timing));
  }

  /** The attempt that last began this command, unless it has been finished since. */
  Optional<String> unfinishedRun(String command) {
    return read(paths.unfinished(command), SwapSession.Unfinished.class)
        .map(SwapSession.Unfinished::attempt);
  }

  /** Writes {@code _dimjoin/reports/NAME.json}, and deletes all but the newest thousand there. */
  void saveReport(String name, String json) {
    Path file = OutputPaths.child(paths.reports(), name + ".json");
    OutputStorage.run(
        "write", file, () -> storage.replace(file, json.getBytes(UTF_8), paths.reports()));
    OutputStorage.cleanUp(this::deleteOldReports);
  }

  private void deleteOldReports() throws IOException {
    List<FileStatus> old =
        storage.list(paths.reports()).stream()
            .sorted(Comparator.comparingLong(FileStatus::getModificationTime).reversed())
            .skip(REPORTS_KEPT)
            .toList();
    for (FileStatus report : old) {
      storage.delete(report.getPath());
    }
  }

  private <T extends Record> Optional<T> read(Path file, Class<T> type) {
    return OutputStorage.get("read", file, () -> RecordJson.read(storage, file, type));
  }
}
