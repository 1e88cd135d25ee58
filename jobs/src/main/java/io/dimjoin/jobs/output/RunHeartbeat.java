package io.dimjoin.jobs.output;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Timer;
import java.util.TimerTask;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.net.NetUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Shows that this run is alive, and checks whether others are. Each heartbeat creates an empty file
 * again. That needs no free space, and the time comes from the file system's clock, so the hosts'
 * clocks do not matter.
 */
final class RunHeartbeat {
  private static final Logger LOG = LoggerFactory.getLogger(RunHeartbeat.class);

  /**
   * A run writes a heartbeat once in each {@code period}. It is dead after {@code expiry} without
   * one.
   */
  record Timing(Duration period, Duration expiry) {
    static final Timing DEFAULT = new Timing(Duration.ofSeconds(5), Duration.ofSeconds(40));
  }

  private final OutputStorage storage;
  private final OutputPaths paths;
  private final String run;
  private final Timing timing;
  private final Timer timer = new Timer("dimjoin-heartbeat", /* isDaemon= */ true);
  private boolean stopped;

  RunHeartbeat(OutputStorage storage, OutputPaths paths, String run, Timing timing) {
    this.storage = storage;
    this.paths = paths;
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
    storage.replace(paths.owner(run), owner, paths.run(run));
  }

  private synchronized void beat() throws IOException {
    if (!stopped) {
      storage.write(paths.heartbeat(run), new byte[0]);
    }
  }

  /** From here on, other runs see this one as dead. */
  synchronized void stop() throws IOException {
    stopped = true;
    timer.cancel();
    storage.delete(paths.heartbeat(run));
  }

  /** The time of another run's last heartbeat, or empty if that run is dead. */
  Optional<Long> lastIfAlive(String other) throws IOException {
    // This run's last heartbeat is used as the current time. It is read first, so a delay can
    // only make the other heartbeat look more recent.
    long now = lastBeat(run).orElse(0L);
    Optional<Long> beat = lastBeat(other).filter(time -> now - time <= timing.expiry().toMillis());
    return beat.isPresent() && owner(other).filter(RunProcess::isGone).isEmpty()
        ? beat
        : Optional.empty();
  }

  Optional<RunProcess> owner(String other) throws IOException {
    return RecordJson.read(storage, paths.owner(other), RunProcess.class);
  }

  private Optional<Long> lastBeat(String of) throws IOException {
    return storage.status(paths.heartbeat(of)).map(FileStatus::getModificationTime);
  }

  /**
   * The operating system's process of a run.
   *
   * @param pidSpace equal for processes that can see each other; empty if that is not known
   */
  record RunProcess(String host, String pidSpace, long pid, Instant started) {
    /** Start times are worked out from the boot time, which moves when the clock is set. */
    private static final Duration START_TOLERANCE = Duration.ofMinutes(1);

    private static final String THIS_HOST = NetUtils.getHostname();
    private static final String THIS_PID_SPACE = thisPidSpace();

    static RunProcess of(ProcessHandle process) {
      return new RunProcess(
          THIS_HOST,
          THIS_PID_SPACE,
          process.pid(),
          process.info().startInstant().orElse(Instant.EPOCH));
    }

    /** False if this process cannot find out. */
    boolean isGone() {
      if (pidSpace.isEmpty() || !pidSpace.equals(THIS_PID_SPACE)) {
        return false;
      }
      Optional<ProcessHandle> process = ProcessHandle.of(pid);
      return process.isEmpty()
          || process
              .flatMap(found -> found.info().startInstant())
              .filter(
                  start -> Duration.between(started, start).abs().compareTo(START_TOLERANCE) > 0)
              .isPresent();
    }

    /**
     * A host name is not enough: containers share one, and other users' processes may be hidden.
     */
    private static String thisPidSpace() {
      try {
        return String.join(
            " ",
            Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip(),
            Files.readSymbolicLink(Path.of("/proc/self/ns/pid")).toString(),
            System.getProperty("user.name"));
      } catch (IOException notLinux) {
        return "";
      }
    }
  }
}
