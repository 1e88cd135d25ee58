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
 * Repairs and clears away what dead runs left. Their journals are kept until the caller has had its
 * turn to act on them, so that they pass to the next run if this one dies first.
 */
final class DeadRunRepairer {
  private static final Logger LOG = LoggerFactory.getLogger(DeadRunRepairer.class);

  private final OutputStorage storage;
  private final OutputPaths layout;
  private final String run;
  private final RunHeartbeat heartbeat;
  private final Map<SwapDirectory, List<SwapDirectory.Journal>> repaired = new HashMap<>();
  private final List<SwapDirectory> reported = new ArrayList<>();

  DeadRunRepairer(OutputStorage storage, OutputPaths layout, String run, RunHeartbeat heartbeat) {
    this.storage = storage;
    this.layout = layout;
    this.run = run;
    this.heartbeat = heartbeat;
  }

  /**
   * Takes a dead holder's directory and repairs it. Its claim stands until that is done, and keeps
   * other runs off the units.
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
      if (taken.exists()) {
        // A holder without a heartbeat: the next run that comes by will try again.
        taken.handTo("left-by-" + run);
      } else if (!dead.exists()) {
        return false;
      }
      throw e;
    }
  }

  /** For a directory that is not in this run's way, and so is no reason to stop. */
  void tryRepair(SwapDirectory dead) throws IOException {
    try {
      repair(dead);
    } catch (IOException e) {
      if (dead.heldBy(run).exists()) {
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

  /** Deletes dead runs' scratch files and heartbeats, once they are fenced. */
  void sweep() throws IOException {
    Set<String> others = new TreeSet<>();
    for (String name : storage.names(layout.runs())) {
      others.add(StringUtils.removeEnd(name, OutputPaths.HEARTBEAT));
    }
    others.remove(run);
    for (String other : others) {
      if (heartbeat.ofLiving(other).isEmpty()
          && !new SwapDirectory(storage, layout, other, other).exists()) {
        storage.delete(layout.heartbeat(other));
        // Another user's scratch directory waits for that user's next run.
        OutputStorage.tidy(() -> storage.delete(layout.run(other)));
      }
    }
  }
}
