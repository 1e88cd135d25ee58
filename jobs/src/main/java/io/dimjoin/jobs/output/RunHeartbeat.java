package io.dimjoin.jobs.output;

import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.Timer;
import java.util.TimerTask;
import org.apache.hadoop.fs.FileStatus;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Shows that a run lives, and tells whether others do. A beat makes an empty file anew, which needs
 * no free space and takes its time from the file system's clock: the hosts' clocks do not matter.
 */
final class RunHeartbeat {
  private static final Logger LOG = LoggerFactory.getLogger(RunHeartbeat.class);

  /** A run beats once a {@code period}, and is dead when it has not for {@code expiry}. */
  record Timing(Duration period, Duration expiry) {
    static final Timing DEFAULT = new Timing(Duration.ofSeconds(5), Duration.ofSeconds(40));
  }

  private final OutputStorage storage;
  private final OutputPaths layout;
  private final String run;
  private final Timing timing;
  private final Timer timer = new Timer("dimjoin-heartbeat", /* isDaemon= */ true);
  private boolean stopped;

  RunHeartbeat(OutputStorage storage, OutputPaths layout, String run, Timing timing) {
    this.storage = storage;
    this.layout = layout;
    this.run = run;
    this.timing = timing;
  }

  Timing timing() {
    return timing;
  }

  /** Must come before the run's other files, which without a heartbeat look like leftovers. */
  void start() throws IOException {
    beat();
    TimerTask beating =
        new TimerTask() {
          @Override
          public void run() {
            try {
              beat();
            } catch (IOException | RuntimeException e) {
              LOG.warn("Run {} missed a heartbeat", run, e);
            }
          }
        };
    timer.schedule(beating, timing.period().toMillis(), timing.period().toMillis());
    byte[] owner = RecordJson.bytes(RunProcess.of(ProcessHandle.current()));
    storage.replace(layout.owner(run), owner, layout.run(run));
  }

  private synchronized void beat() throws IOException {
    if (!stopped) {
      storage.write(layout.heartbeat(run), new byte[0]);
    }
  }

  /** From here on, other runs see this one as dead. */
  synchronized void stop() throws IOException {
    stopped = true;
    timer.cancel();
    storage.delete(layout.heartbeat(run));
  }

  /** The time of another run's last beat, or nothing if that run is dead. */
  Optional<Long> ofLiving(String other) throws IOException {
    // Our own last beat stands for the present. Read first, it can only make the other look
    // younger.
    long now = lastBeat(run).orElse(0L);
    Optional<Long> beat = lastBeat(other).filter(time -> now - time <= timing.expiry().toMillis());
    return beat.isPresent() && owner(other).filter(RunProcess::isGone).isEmpty()
        ? beat
        : Optional.empty();
  }

  Optional<RunProcess> owner(String other) throws IOException {
    return RecordJson.read(storage, layout.owner(other), RunProcess.class);
  }

  private Optional<Long> lastBeat(String of) throws IOException {
    return storage.status(layout.heartbeat(of)).map(FileStatus::getModificationTime);
  }
}
