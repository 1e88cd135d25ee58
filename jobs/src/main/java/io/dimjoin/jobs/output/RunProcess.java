package io.dimjoin.jobs.output;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.apache.hadoop.net.NetUtils;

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
            .filter(start -> Duration.between(started, start).abs().compareTo(START_TOLERANCE) > 0)
            .isPresent();
  }

  /** A host name is not enough: containers share one, and other users' processes may be hidden. */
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
