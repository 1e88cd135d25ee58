package io.dimjoin.jobs.enrich;

import static io.dimjoin.jobs.enrich.Scene.unit;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each writing task's first attempt is lost, and HBase changes before the second. */
public class RetriedTasksTest {
  private static final Set<Long> DOOMED = ConcurrentHashMap.newKeySet();
  private static volatile String table;

  /**
   * Called by the job for each row. An attempt that is lost at its end has written all its files,
   * as the slower of two speculative copies may.
   */
  public static String sabotage(String when, String uid) {
    TaskContext task = TaskContext.get();
    if (task.attemptNumber() == 0
        && task.stageAttemptNumber() == 0
        && uid.endsWith("50")
        && DOOMED.add(task.taskAttemptId())) {
      TextRows.put(table, List.of(uid + " city=changed"));
      TaskCompletionListener failure =
          unused -> {
            if (when.equals("executor")) {
              loseWhatTheExecutorHeld(task);
            }
            throw new IllegalStateException("a test fails this attempt");
          };
      if (when.equals("midway")) {
        failure.onTaskCompletion(task);
      }
      task.addTaskCompletionListener(failure);
    }
    return uid;
  }

  private static void loseWhatTheExecutorHeld(TaskContext task) {
    SparkEnv executor = SparkEnv.get();
    for (int rdd :
        JavaSparkContext.fromSparkContext(Shared.spark().sparkContext())
            .getPersistentRDDs()
            .keySet()) {
      executor.blockManager().removeBlock(new RDDBlockId(rdd, task.partitionId()), true);
    }
    ((MapOutputTrackerMaster) executor.mapOutputTracker())
        .removeOutputsOnExecutor(executor.executorId());
  }

  @ParameterizedTest
  @CsvSource({
    "midway, joins.users.type=left, splice",
    "end, joins.users.type=left, splice",
    "end, fact.where=uid > '', rewrite",
    "end, broadcast.max-size=1k, splice",
    "executor, joins.users.type=left, splice",
    "executor, broadcast.max-size=1k, splice"
  })
  void changeNeitherRowsNorCounts(String when, String setting, String writer) throws IOException {
    Scene scene = new Scene(180);
    scene.add(unit(1, 1), 0, 0, 200);
    scene.add(unit(1, 1), 1, 0, 200);
    scene.job(
        """
        joins = [{
          dimension = users, key = uid
          select = [city, "reflect('%s', 'sabotage', '%s', uid) as sabotaged"]
        }]"""
            .formatted(getClass().getName(), when));
    table = scene.table;
    DOOMED.clear();

    JobRun run = scene.run(1, "--set", setting).exits(0);

    assertThat(DOOMED).isNotEmpty();
    scene.assertAllPublished();
    assertThat(run.writers()).containsExactly(writer);
    assertThat(run.out()).contains("400 read, 400 written", "360 matched (90.0%), 40 missed");
  }
}
