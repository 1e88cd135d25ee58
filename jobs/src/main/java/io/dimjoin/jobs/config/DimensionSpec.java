package io.dimjoin.jobs.config;

import io.dimjoin.Dimension;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One entry of {@code dimensions}: a {@link Dimension} that may differ from day to day. */
public interface DimensionSpec {
  /** The Hive-on-HBase table that defines it, if the job file does not. */
  Location.@Nullable Table hiveTable();

  /**
   * The dimension as a day's facts see it. Days that see the same rows get equal values.
   *
   * @param metastore gives the definition of {@link #hiveTable}
   */
  Dimension on(LocalDate day, ZoneId zone, Function<Location.Table, Dimension> metastore);
}
