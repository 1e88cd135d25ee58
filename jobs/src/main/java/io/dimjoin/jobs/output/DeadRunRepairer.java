package io.dimjoin.jobs.output;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.commons.lang3.StringUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Repairs and deletes what dead runs left. It keeps their journals until the caller has processed
 * them, so the next run gets them if this one dies first.
 */
final class DeadRunRepairer {
  private static final Logger LOG = LoggerFactory.getLogger(DeadRunRepairer.class);

  private final OutputStorage storage;
  private final OutputPaths paths;
  private final String run;
  private final RunHeartbeat heartbeat;
  private final Map<SwapDirectory, List<SwapDirectory.Journal>> repaired = new HashMap<>();
  private final List<SwapDirectory> reported = new ArrayList<>();

  DeadRunRepairer(OutputStorage storage, OutputPaths paths, String run, RunHeartbeat heartbeat) {
    this.storage = storage;
    this.paths = paths;
    this.run = run;
    this.heartbeat = heartbeat;
  }

  /**
   * Takes over a dead run's directory and repairs it. The dead run's claim stays until then, so no
   * other run can change the units.
   *
   * @return false if another run took it first
   */
  boolean repair(SwapDirectory dead) throws IOException {
    SwapDirectory taken = dead.heldBy(run);
    try {
      dead.handTo(run);
      List<SwapDirectory.Journal> journals = taken.repair();
      taken.dropClaim();
      repaired.put(taken, journals);
      return true;
    } catch (IOException e) {
      if (taken.isHeld()) {
        // This holder name has no heartbeat, so the next run will try the repair again.
        taken.handTo("left-by-" + run);
      } else if (!dead.exists()) {
        return false;
      }
      throw e;
    }
  }

  /** For a directory that claims none of this run's units. A failed repair is only logged. */
  void tryRepair(SwapDirectory dead) throws IOException {
    try {
      repair(dead);
    } catch (IOException e) {
      if (dead.heldBy(run).isHeld()) {
        throw e;
      }
      LOG.warn("Cannot repair {}", dead.directory(), e);
    }
  }

  /** The journals of the repaired directories that have not been reported. */
  List<SwapDirectory.Journal> journals() {
    return repaired.values().stream().flatMap(List::stream).toList();
  }

  /** The caller has acted on the journals, so they may be deleted. */
  void markReported() {
    reported.addAll(repaired.keySet());
    repaired.clear();
  }

  void deleteReported() throws IOException {
    for (SwapDirectory swap : reported) {
      swap.delete();
    }
    reported.clear();
  }

  /**
   * Deletes dead runs' staging files and heartbeats, once their swap directories have been taken
   * over.
   */
  void deleteLeftovers() throws IOException {
    Set<String> others = new TreeSet<>();
    for (String name : storage.names(paths.runs())) {
      others.add(StringUtils.removeEnd(name, OutputPaths.HEARTBEAT));
    }
    others.remove(run);
    for (String other : others) {
      if (heartbeat.lastIfAlive(other).isEmpty()
          && !SwapDirectory.of(storage, paths, other).exists()) {
        storage.delete(paths.heartbeat(other));
        // Another user's staging directory waits for that user's next run.
        OutputStorage.cleanUp(() -> storage.delete(paths.run(other)));
      }
    }
  }
}
