package io.dimjoin.jobs.enrich;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.internal.SparkInternals;
import io.dimjoin.testing.Counters;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.TextRows;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.execution.SparkPlanInfo;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;
import org.junit.jupiter.api.Test;

class MapSideJoinTest {
  private final Sandbox box = new Sandbox();

  @Test
  void broadcastsJustTheFactsKeysAndMovesNoFactRow() throws Exception {
    String table =
        TextRows.table(IntStream.range(0, 10_000).mapToObj(i -> "k" + i + " city=c" + i).toList());
    for (String hour : List.of("00", "01")) {
      box.addFacts(
          "app_id=1/day=20180303/hour=" + hour,
          "select if(id = 0, 'zz', concat('k', id % 40)) as k, id as untouched from range(1000)");
    }
    box.job(
        """
        dimensions.d { table = %s, columns { city = "v:city" } }
        joins = [{ dimension = d, key = k, select = [city] }]
        """
            .formatted(table));
    List<SparkListenerSQLExecutionStart> queries = new CopyOnWriteArrayList<>();
    SparkListener listener =
        new SparkListener() {
          @Override
          public void onOtherEvent(SparkListenerEvent event) {
            if (event instanceof SparkListenerSQLExecutionStart query) {
              queries.add(query);
            }
          }
        };
    box.spark.sparkContext().listenerBus().waitUntilEmpty();
    box.spark.sparkContext().addSparkListener(listener);
    Counters counters = Counters.start(table);
    JobRun run;
    try {
      run = box.dimjoin("run", "--day", "20180303").exits(0);
      box.spark.sparkContext().listenerBus().waitUntilEmpty();
    } finally {
      box.spark.sparkContext().removeSparkListener(listener);
    }

    assertThat(counters.reads()).isEqualTo(41);
    assertThat(run.out())
        .contains(
            "2,000 read, 2,000 written",
            "1,998 matched (99.9%), 2 missed, 0 no key",
            "writer  splice");
    SparkListenerSQLExecutionStart write = queries.get(queries.size() - 1);
    List<SparkPlanInfo> joins =
        nodes(write.sparkPlanInfo()).filter(node -> node.nodeName().contains("Join")).toList();
    assertThat(joins).extracting(SparkPlanInfo::nodeName).containsExactly("BroadcastHashJoin");

    assertThat(queries.stream().flatMap(query -> nodes(query.sparkPlanInfo())))
        .extracting(SparkPlanInfo::nodeName)
        .doesNotContain("Exchange");
    assertThat(queries).noneMatch(query -> query.physicalPlanDescription().contains("untouched"));
  }

  private static Stream<SparkPlanInfo> nodes(SparkPlanInfo node) {
    return Stream.concat(Stream.of(node), children(node).stream().flatMap(MapSideJoinTest::nodes));
  }

  private static List<SparkPlanInfo> children(SparkPlanInfo node) {
    return SparkInternals.list(SparkPlanInfo.class, node, "children");
  }
}
