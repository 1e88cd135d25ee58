package io.dimjoin.jobs.facts;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.facts.FactStorage.DirectoryListing;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;

/**
 * Recognizes tables that have a commit log: Delta, Hudi, Iceberg and Spark's streaming sink. Only
 * the log says which files belong to the table, so they can be neither read nor written as plain
 * files.
 */
public final class CommitLogs {
  private static final List<String> NAMES = List.of("_delta_log", ".hoodie", "_spark_metadata");

  private static final String ICEBERG = "metadata";

  /** The directories below a partition of a transactional Hive table. */
  private static final Pattern HIVE_TRANSACTION =
      Pattern.compile("(base|(delete_)?delta_\\d+)_\\d+(_v?\\d+)*");

  private final FactStorage storage;
  private final Set<Path> plain = ConcurrentHashMap.newKeySet();

  CommitLogs(FactStorage storage) {
    this.storage = storage;
  }

  /** The log of the table that a directory is, or is a part of. The directory need not exist. */
  public static Optional<Path> around(Path directory, Configuration hadoop) {
    return new CommitLogs(new FactStorage(hadoop)).around(directory);
  }

  /** Whether a directory of this name shows that its parent belongs to such a table. */
  public static boolean isLog(String name) {
    return NAMES.contains(name) || HIVE_TRANSACTION.matcher(name).matches();
  }

  /** Refuses facts in such a table. */
  void checkAround(Path directory) {
    around(directory).ifPresent(log -> refuse(directory, log));
  }

  static void checkIn(Path directory, DirectoryListing listing) {
    Stream.concat(
            listing.hidden().stream(),
            listing.directories().stream().map(entry -> entry.getPath().getName()))
        .filter(CommitLogs::isLog)
        .findFirst()
        .ifPresent(name -> refuse(directory, new Path(directory, name)));
  }

  private static void refuse(Path directory, Path log) {
    throw DimjoinException.invalid(
        "%s belongs to a table with a commit log (see %s), so its files are not its rows. Use a plain Parquet table."
            .formatted(directory, log));
  }

  private Optional<Path> around(Path directory) {
    for (Path start : List.of(storage.qualified(directory), storage.resolved(directory))) {
      // Iceberg keeps its files in data/, or in the partitions of a table that was migrated.
      boolean mayBeIceberg = true;
      for (Path above = start; above != null && !plain.contains(above); above = above.getParent()) {
        Optional<Path> log = logIn(above, mayBeIceberg);
        if (log.isPresent()) {
          return log;
        }
        plain.add(above);
        mayBeIceberg = above.getName().equals("data") || above.getName().contains("=");
      }
    }
    return Optional.empty();
  }

  private Optional<Path> logIn(Path directory, boolean mayBeIceberg) {
    Predicate<String> mayHave = storage.mayHave(directory);
    Optional<Path> log =
        NAMES.stream()
            .filter(mayHave)
            .map(name -> new Path(directory, name))
            .filter(storage::exists)
            .findFirst();
    if (log.isPresent() || !mayBeIceberg || !mayHave.test(ICEBERG)) {
      return log;
    }
    return storage.list(new Path(directory, ICEBERG)).stream()
        .flatMap(listing -> listing.visible().stream())
        .map(FileStatus::getPath)
        .filter(file -> file.getName().matches(".*\\.metadata\\.json(\\.gz)?"))
        .findFirst();
  }
}
