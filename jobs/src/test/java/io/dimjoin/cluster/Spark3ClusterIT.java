package io.dimjoin.cluster;

import io.dimjoin.testing.SparkLine;

class Spark3ClusterIT extends OnACluster {
  Spark3ClusterIT() {
    super(SparkLine.SPARK_3, "splice");
  }
}
