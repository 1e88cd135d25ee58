package io.dimjoin.cluster;

import io.dimjoin.testing.SparkLine;

class Spark4ClusterIT extends OnACluster {
  Spark4ClusterIT() {
    super(SparkLine.SPARK_4, "rewrite");
  }
}
