package io.dimjoin.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.SparkLine;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("platforms")
class Spark3ClusterIT extends OnACluster {
  Spark3ClusterIT() {
    super(SparkLine.SPARK_3, "splice");
  }

  @Test
  void saysThatTheDriverLacksItsJavaOptions() throws Exception {
    List<String> without = List.of("--driver-java-options", "-Xss1m");

    JobRun driver =
        cluster.inClusterMode(
            without, "run", root + "/jobs/enrich.conf", "--day=20180303", "--set=vars.output=none");

    assertThat(driver.exitCode()).isOne();
    assertThat(driver.err()).contains("scripts/jvm.options", "exit code 2");
  }
}
