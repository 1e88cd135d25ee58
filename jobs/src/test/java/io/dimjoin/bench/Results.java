package io.dimjoin.bench;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Every measurement so far, one JSON object a line. */
record Results(Path file) {
  private static final ObjectMapper JSON = new ObjectMapper();

  void add(Measurement measurement) throws IOException {
    Files.writeString(file, JSON.writeValueAsString(measurement) + "\n", CREATE, APPEND);
  }

  /** The newest one with this heap and no further JVM options, such as a profiler's. */
  Optional<Measurement> latest(String workload, String contender, String heap) throws IOException {
    Measurement latest = null;
    if (Files.exists(file)) {
      for (String line : Files.readAllLines(file)) {
        if (JSON.readTree(line).path("version").asInt() != Measurement.VERSION) {
          continue;
        }
        Measurement kept = JSON.readValue(line, Measurement.class);
        if (kept.workload().equals(workload)
            && kept.contender().equals(contender)
            && kept.heap().equals(heap)
            && kept.jvmOptions().isEmpty()) {
          latest = kept;
        }
      }
    }
    return Optional.ofNullable(latest);
  }
}
