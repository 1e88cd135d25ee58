package io.dimjoin.jobs.output;

import static org.apache.commons.lang3.Validate.isTrue;

import io.dimjoin.jobs.metastore.PartitionName;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.Path;

/** Where everything lies under an output's root. */
record OutputPaths(Path root) {
  static final String UNIT_RECORD = "_dimjoin.json";
  static final String SUCCESS = "_SUCCESS";
  static final String HEARTBEAT = ".alive";

  /** Unlike {@code new Path(parent, text)}, does not take a colon for the end of a scheme. */
  static Path child(Path parent, String relative) {
    return relative.isEmpty() ? parent : new Path(parent, new Path(null, null, relative));
  }

  static void checkVisible(String relative) {
    for (String name : relative.split("/", -1)) {
      isTrue(
          !name.isEmpty() && !PartitionName.isHidden(name),
          "Not a visible relative path: '%s'",
          relative);
    }
  }

  /** For {@code a/b/c}, {@code a} and {@code a/b}. */
  static List<String> ancestors(String relative) {
    List<String> ancestors = new ArrayList<>();
    for (int end = relative.indexOf('/'); end >= 0; end = relative.indexOf('/', end + 1)) {
      ancestors.add(relative.substring(0, end));
    }
    return ancestors;
  }

  Path unit(String unit) {
    return child(root, unit);
  }

  Path unitRecord(String unit) {
    return child(root, unit + "/" + UNIT_RECORD);
  }

  Path tableVersions() {
    return own("table");
  }

  Path reports() {
    return own("reports");
  }

  Path unfinished(String command) {
    return own("unfinished/" + command + ".json");
  }

  Path runs() {
    return own("runs");
  }

  /** Holds nothing that matters once the run is dead. */
  Path run(String run) {
    return child(runs(), run);
  }

  Path heartbeat(String run) {
    return child(runs(), run + HEARTBEAT);
  }

  Path owner(String run) {
    return child(run(run), "_owner.json");
  }

  Path swaps() {
    return own("swaps");
  }

  /** Old output that could not go back to its place. */
  Path kept() {
    return own("kept");
  }

  private Path own(String relative) {
    return child(root, "_dimjoin/" + relative);
  }
}
