package io.dimjoin.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The Sparks that the one jar must run on, as the build resolved them for integration tests. */
public enum SparkLine {
  SPARK_3("jobs"),
  SPARK_4("jobs/spark4"),
  /** The newest that Iceberg runs on. Its jars are those of PySpark. */
  SPARK_41(null);

  private final String module;

  SparkLine(String module) {
    this.module = module;
  }

  /** What a Spark distribution has in {@code jars}: nothing of HBase or dimjoin. */
  public String classPath() throws IOException {
    if (module == null) {
      return Python.sparkHome().resolve("jars") + "/*";
    }
    Path listing = Shared.PROJECT.resolve(module).resolve("target/spark.classpath");
    if (!Files.exists(listing)) {
      throw new IOException(
          listing + " is missing. Run: mvn -Dquick -Pplatforms -pl " + module + " verify");
    }
    return Files.readString(listing).strip();
  }
}
