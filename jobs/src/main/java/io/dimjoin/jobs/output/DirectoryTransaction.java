package io.dimjoin.jobs.output;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.metastore.PartitionName;
import io.dimjoin.jobs.output.OutputTable.StagedUnit;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.types.StructType;

/**
 * The order in which a run changes a directory output. After a kill between any two steps, readers
 * see whole units, and the next run can repair the rest.
 *
 * <ol>
 *   <li>Claim the units, and finish what killed runs left.
 *   <li>Once: add the columns to the metastore and then to the table's record, and mark the command
 *       as unfinished.
 *   <li>For each unit: swap in its files together with its record, and then register its
 *       partitions. {@link SwapSession} keeps a journal until that is done.
 * </ol>
 */
final class DirectoryTransaction implements OutputTable.Transaction {
  private final DirectoryOutput output;
  private final String command;
  private final String attempt;
  private final StructType schema;
  private final SwapSession session;
  private boolean hasColumns;

  DirectoryTransaction(
      DirectoryOutput output, String runId, String command, String attempt, StructType schema) {
    this.output = output;
    this.command = command;
    this.attempt = attempt;
    this.schema = schema;
    this.session = output.directory.open(runId);
  }

  @Override
  public void claim(List<String> units) {
    session.clearStaging();
    for (String repaired :
        session.claim(units, interrupted -> interrupted.forEach(output::registerRepaired))) {
      checkOneName(repaired, units);
    }
  }

  /** A unit that was absent at planning may be restored under another name than the planned one. */
  private void checkOneName(String restored, List<String> planned) {
    List<String> columns = output.partitionColumns();
    Optional<List<String>> values = PartitionName.values(columns, restored);
    for (String unit : planned) {
      if (!unit.equals(restored) && PartitionName.values(columns, unit).equals(values)) {
        throw DimjoinException.unavailable(
            "%s, which a killed run had moved aside, is back in the output. Run again to replace it."
                .formatted(restored),
            null);
      }
    }
  }

  @Override
  public Path stagingDirectory() {
    return session.staging();
  }

  @Override
  public void commit(List<StagedUnit> units, Consumer<StagedUnit> published) {
    if (units.isEmpty()) {
      return;
    }
    if (!hasColumns) {
      session.updateTable(this::addColumns);
      session.begin(command, attempt);
      hasColumns = true;
    }
    session.publish(units, published.andThen(output::registerPartitions));
  }

  /**
   * Another run may have changed the record or the metastore since this one was planned, so both
   * are checked before either is changed. The record comes last: a column that the metastore
   * refuses must not stay in it.
   */
  private TableRecord addColumns(Optional<TableRecord> now) {
    String fact = TableRecord.hash(output.facts.identity());
    StructType merged = schema;
    if (now.isPresent() && !now.equals(output.recorded)) {
      String owner = now.get().factHash();
      if (!owner.equals(fact)
          && output.recorded.filter(r -> r.factHash().equals(owner)).isEmpty()) {
        throw DimjoinException.invalid(
            "Another job has begun to write %s, from the fact table %s. Name another output."
                .formatted(output, now.get().fact()));
      }
      merged = merge(now.get().schema(), schema, output);
    }
    output.registerColumns(schema);
    return new TableRecord(output.factName, fact, output.partitionColumns(), merged);
  }

  /** Refuses columns of another run that cannot be in one table with those of this run's files. */
  static StructType merge(StructType others, StructType own, OutputTable output) {
    StructType merged = DirectoryOutput.extendOrRefuse(others, own, output.toString());
    DirectoryOutput.extendOrRefuse(own, merged, "this run's files");
    return merged;
  }

  @Override
  public void finish() {
    session.finish(command);
  }

  @Override
  public void close() {
    session.close();
  }
}
