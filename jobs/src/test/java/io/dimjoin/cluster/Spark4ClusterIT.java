package io.dimjoin.cluster;

import io.dimjoin.testing.SparkLine;
import org.junit.jupiter.api.Tag;

@Tag("platforms")
class Spark4ClusterIT extends OnACluster {
  Spark4ClusterIT() {
    super(SparkLine.SPARK_4, "rewrite");
  }
}
