package io.dimjoin.jobs.config;

import io.dimjoin.HBaseSettings;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A job file, read and checked.
 *
 * @param file the path or URI at which it was found
 * @param timeZone null leaves it to Spark's session
 * @param broadcastMaxBytes null leaves it to the memory of the driver and executors
 * @param maxLoss the share of a published figure that a run may lose, from 0 to 1
 * @param spark settings for the Spark session
 * @param secrets the values from the environment, to be masked in all that is shown or stored
 * @param fingerprint of all the settings that decide the output's rows, and no others
 */
public record Job(
    String file,
    HBaseSettings hbase,
    FactSpec fact,
    Map<String, DimensionSpec> dimensions,
    List<JoinSpec> joins,
    Location output,
    @Nullable ZoneId timeZone,
    @Nullable Long broadcastMaxBytes,
    double maxLoss,
    Map<String, String> spark,
    String fingerprint,
    Secrets secrets) {

  /** Whether one of Spark's settings changes what an expression or a file's value means. */
  public static boolean changesMeaning(String sparkSetting) {
    return Fingerprint.MEANING.matcher(sparkSetting).matches();
  }

  public Job withDimensions(Map<String, DimensionSpec> others) {
    return new Job(
        file,
        hbase,
        fact,
        others,
        joins,
        output,
        timeZone,
        broadcastMaxBytes,
        maxLoss,
        spark,
        fingerprint,
        secrets);
  }

  /** Whether the job needs the metastore. */
  public boolean usesHive() {
    return fact.location() instanceof Location.Table
        || output instanceof Location.Table
        || dimensions.values().stream().anyMatch(dimension -> dimension.hiveTable() != null);
  }
}
