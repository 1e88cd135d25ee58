package io.dimjoin.jobs.enrich;

import io.dimjoin.jobs.Figures;
import io.dimjoin.jobs.Report.JoinReport;
import io.dimjoin.jobs.config.ValueParsers;
import io.dimjoin.load.LoadStats;
import io.dimjoin.load.LoadedDimension;
import java.util.LinkedHashMap;
import java.util.Map;

/** One join's figures, added up over a run. */
final class JoinTotals {
  private final String name;
  private final Map<String, Boolean> filled = new LinkedHashMap<>();
  private LoadStats loads = LoadStats.NONE;
  private long matched;
  private long missed;
  private long noKey;
  private long badCells;
  private long bytesBroadcast;
  private boolean shuffled;

  JoinTotals(String name) {
    this.name = name;
  }

  void addRows(Figures.Join figures, long badCells) {
    this.matched += figures.rowsMatched();
    this.missed += figures.rowsWithKey() - figures.rowsMatched();
    this.noKey += figures.rows() - figures.rowsWithKey();
    this.badCells += badCells;
  }

  void addLoad(LoadedDimension rows) {
    loads = loads.plus(rows.stats());
    bytesBroadcast += rows.isBroadcast() ? rows.stats().bytes() : 0;
    shuffled |= !rows.isBroadcast();
  }

  /**
   * A load that was too large and was discarded. Only its reads count: its keys are loaded again.
   */
  void addAbandoned(LoadStats stats) {
    loads = loads.plus(new LoadStats(0, stats.keysRead(), 0, 0, 0, stats.methods()));
  }

  void addColumn(String column, boolean hadValue) {
    filled.merge(column, hadValue, Boolean::logicalOr);
  }

  JoinReport report() {
    return new JoinReport(
        name,
        matched,
        missed,
        noKey,
        loads.keys(),
        loads.keysRead(),
        badCells,
        bytesBroadcast,
        shuffled,
        loads.methods().stream().sorted().map(ValueParsers::word).toList(),
        filled.entrySet().stream().filter(e -> !e.getValue()).map(Map.Entry::getKey).toList());
  }
}
