package io.dimjoin.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * How a command ended.
 *
 * @param report missing for a command that writes none
 */
public record JobRun(int exitCode, String out, String err, JsonNode report) {

  static JobRun of(int exitCode, String out, String err, Path report) {
    try {
      JsonNode json =
          Files.exists(report)
              ? new ObjectMapper().readTree(report.toFile())
              : MissingNode.getInstance();
      return new JobRun(exitCode, out, err, json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Fails the test, showing what the user would have seen, unless it ended with this code. */
  public JobRun exits(int expected) {
    assertThat(exitCode).as("exit code, after:%n%s%s", out, err).isEqualTo(expected);
    if (!report.isMissingNode()) {
      assertThat(report.get("exitCode").asInt()).isEqualTo(expected);
    }
    assertThat(err).doesNotContain("\tat ");
    return this;
  }

  /** The report's figures for the join at a position. */
  public JsonNode join(int position) {
    return report.get("joins").get(position);
  }

  /** Each unit's state, by its directory. */
  public Map<String, String> states() {
    Map<String, String> states = new TreeMap<>();
    report
        .get("units")
        .forEach(unit -> states.put(unit.get("unit").asText(), unit.get("state").asText()));
    return states;
  }

  public List<String> writers() {
    Set<String> writers = new TreeSet<>();
    report.findValues("writers").forEach(list -> list.forEach(name -> writers.add(name.asText())));
    return List.copyOf(writers);
  }
}
