package io.dimjoin.jobs.facts;

import io.dimjoin.jobs.config.FactSpec;
import io.dimjoin.jobs.config.TableLocation;
import io.dimjoin.jobs.facts.FactUnit.PinnedFile;
import io.dimjoin.jobs.iceberg.CatalogCheck;
import io.dimjoin.jobs.iceberg.IcebergTable;
import io.dimjoin.jobs.schema.FieldIds;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Finds the fact files of one run, day by day. Safe for use by several threads. */
public interface FactSource {

  /** Only a table asks for the session, so a directory can be listed while Spark starts. */
  static FactSource open(
      FactSpec spec, PartitionFilter filter, Configuration hadoop, Supplier<SparkSession> spark) {
    FactStorage storage = new FactStorage(hadoop);
    if (spec.location() instanceof TableLocation.Catalog table) {
      CatalogCheck.require(spark.get(), table);
      return IcebergFacts.open(spec, filter, storage, spark.get(), table);
    }
    if (spec.location() instanceof TableLocation.Table table) {
      return HiveFacts.open(spec, filter, storage, spark.get(), table);
    }
    Path root = DirectoryFacts.root(storage, (TableLocation.Directory) spec.location());
    return DirectoryFacts.open(spec, filter, storage, root, Optional.empty());
  }

  /** The qualified path or {@code db.table}, the same for all ways to write it in a job file. */
  String identity();

  /** Strings for a directory; a table's own types. */
  StructType partitionSchema();

  /** A table's data columns. */
  Optional<StructType> declaredSchema();

  /** Present if the files' columns are found by id, and not by name. */
  default Optional<FieldIds> fieldIds() {
    return Optional.empty();
  }

  /** The Iceberg table that holds the facts, at the snapshot that is read. */
  default Optional<IcebergTable> icebergTable() {
    return Optional.empty();
  }

  /** How many partition columns a unit's directory has. */
  int unitDepth();

  /** The days that have a directory or a partition, with or without files. */
  List<LocalDate> daysNewestFirst();

  /** The day's value in each of its columns, such as year and month. An hour in it is 00. */
  Map<String, String> dayValues(LocalDate day);

  /**
   * From now on, a unit that the output has gets the directory that it has there, even if that
   * escapes its values in another way.
   *
   * @param children as in {@link #unitsIn}
   */
  void nameUnitsAsIn(Function<String, List<String>> children);

  /** Lists and pins a day's files, sorted. Empty if the day has none at all. */
  List<FactUnit> units(LocalDate day);

  /** A line for each reason why the day was incomplete when {@link #units} gave these. */
  List<String> shortfalls(LocalDate day, List<FactUnit> units);

  /** Whether these units are complete, even if others that {@code --partition} names are absent. */
  boolean areComplete(LocalDate day, List<FactUnit> units);

  /**
   * The units of another tree, such as the output, that these days and the filter ask for, with
   * their days. No other directory is listed.
   *
   * @param children the directories in one of that tree's, all relative to its root, which is ""
   */
  Map<String, LocalDate> unitsIn(Function<String, List<String>> children, List<LocalDate> days);

  /**
   * The directory that a unit's partition would have on each day of another tree, such as the
   * output. Only the day directories beside the unit's own are listed, so a directory below the day
   * level, such as an hour, may not exist.
   *
   * @param unit such as {@code app_id=1/day=20180303} or {@code app_id=1/day=20180303/hour=01}
   * @param children as in {@link #unitsIn}
   */
  NavigableMap<LocalDate, String> sameUnitByDay(
      String unit, Function<String, List<String>> children);

  /** Whether a directory of another tree has all the facts' levels, and a day in their format. */
  boolean isPartition(String directory);

  /** A text that is the same for the units of one partition on all days, and for no others. */
  String withoutDay(String unit);

  /** The day of a unit's directory. */
  LocalDate dayOf(String unit);

  /** Whether a unit has the rows that it had when it gave this {@link FactUnit#fingerprint}. */
  default boolean isUnchanged(FactUnit unit, String fingerprint) {
    return unit.fingerprint().equals(fingerprint);
  }

  /**
   * Writes the rows of files that {@link PinnedFile#needsCopy} to temporary Parquet files.
   *
   * @return the copy of each one that has rows
   */
  default Map<PinnedFile, PinnedFile> copyRows(List<PinnedFile> files) {
    throw new UnsupportedOperationException(identity() + " has no such files");
  }

  /** Deletes the files of {@link #copyRows}. It never fails. */
  default void deleteCopies() {}

  /** Fails if a pinned file has changed or is gone. New files are allowed. */
  void verify(FactUnit unit);

  /** Refuses an output that holds any of the input, or is inside it. */
  void checkApartFrom(Path output, List<FactUnit> units);
}
