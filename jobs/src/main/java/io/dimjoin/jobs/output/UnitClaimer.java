package io.dimjoin.jobs.output;

import io.dimjoin.DimjoinException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One attempt to get units for a run. The run writes its claim and then looks at all the others; it
 * has the units only if that look finds no overlap. Of two runs at least one sees the other, so
 * both cannot win. Where each sees the other, the one whose name sorts later stands back.
 */
final class UnitClaimer {
  private static final int LOOKS_PER_BEAT = 20;

  /** An overlapping claim whose holder is not known to be dead. */
  private record Rival(SwapDirectory swap, String unit, long lastBeat) {}

  private record Sighting(long lastBeat, long nanoTime) {}

  private final SwapDirectory own;
  private final RunHeartbeat heartbeat;
  private final DeadRunRepairer deadRuns;
  private final List<String> units;
  private final UnitSet wanted;
  private final Map<SwapDirectory, Sighting> firstSightings = new HashMap<>();

  UnitClaimer(
      SwapDirectory own, RunHeartbeat heartbeat, DeadRunRepairer deadRuns, List<String> units) {
    this.own = own;
    this.heartbeat = heartbeat;
    this.deadRuns = deadRuns;
    this.units = units;
    this.wanted = new UnitSet(units);
  }

  UnitSet acquire() throws IOException {
    own.writeClaim(units);
    boolean written = true;
    while (true) {
      Optional<Rival> found = look();
      if (found.isEmpty()) {
        if (written) {
          return wanted;
        }
        own.writeClaim(units);
        written = true;
        continue;
      }
      Rival rival = found.get();
      if (written && rival.swap().holder().compareTo(own.run()) < 0) {
        own.dropClaim();
        written = false;
      }
      if (isStaying(rival)) {
        throw refusal(rival);
      }
      pause();
    }
  }

  private Optional<Rival> look() throws IOException {
    while (true) {
      boolean complete = true;
      for (SwapDirectory other : SwapDirectory.all(own.storage(), own.layout())) {
        if (other.holder().equals(own.run())) {
          continue;
        }
        Optional<List<String>> claim = other.claim();
        if (claim.isEmpty()) {
          complete = false;
          continue;
        }
        Optional<String> contested = wanted.firstOverlapping(claim.get());
        Optional<Long> lastBeat = heartbeat.ofLiving(other.holder());
        if (lastBeat.isEmpty() && contested.isEmpty()) {
          deadRuns.tryRepair(other);
        } else if (lastBeat.isEmpty()) {
          complete &= deadRuns.repair(other);
        } else if (contested.isPresent()) {
          return Optional.of(new Rival(other, contested.get(), lastBeat.get()));
        }
      }
      if (complete) {
        return Optional.empty();
      }
    }
  }

  /**
   * A rival stays if its heart has beaten since it was first seen and it has had time to stand
   * back. One that only repairs a dead run is soon done, and is waited for.
   */
  private boolean isStaying(Rival rival) {
    Sighting first =
        firstSightings.computeIfAbsent(
            rival.swap(), unused -> new Sighting(rival.lastBeat(), System.nanoTime()));
    Duration waited = Duration.ofNanos(System.nanoTime() - first.nanoTime());
    RunHeartbeat.Timing timing = heartbeat.timing();
    boolean working =
        rival.lastBeat() != first.lastBeat() && rival.swap().holder().equals(rival.swap().run());
    Duration patience =
        working
            ? timing.period().dividedBy(2)
            : timing.expiry().plus(timing.period().multipliedBy(3));
    return waited.compareTo(patience) > 0;
  }

  private DimjoinException refusal(Rival rival) throws IOException {
    String holder = rival.swap().holder();
    String process =
        heartbeat
            .owner(holder)
            .map(owner -> " (process %d on %s)".formatted(owner.pid(), owner.host()))
            .orElse("");
    return DimjoinException.unavailable(
        "%s in %s is held by another run, %s%s. Run again when that has ended."
            .formatted(rival.unit(), own.layout().root(), holder, process),
        null);
  }

  private void pause() throws InterruptedIOException {
    try {
      Thread.sleep(heartbeat.timing().period().dividedBy(LOOKS_PER_BEAT).toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for another run");
    }
  }
}
