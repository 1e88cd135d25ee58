package io.dimjoin.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;

/** The Python of the benchmark, and of the tests that are tagged {@code platforms}. */
public final class Python {
  private Python() {}

  public static String executable() throws IOException {
    String python = System.getProperty("python", "");
    if (python.isBlank()) {
      throw new IOException(
          "Set -Dpython to the path of a Python with PySpark, pyarrow and pandas.");
    }
    return python;
  }

  /** The folder of its PySpark, which has Spark's {@code bin} and {@code jars}. */
  public static Path sparkHome() throws IOException {
    String program = "import importlib.util as u; print(u.find_spec('pyspark').origin)";
    Process process = new ProcessBuilder(executable(), "-c", program).start();
    String file = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
    if (file.isEmpty()) {
      throw new IOException(executable() + " has no PySpark.");
    }
    return Path.of(file).getParent();
  }
}
