package io.dimjoin.bench;

import static java.time.format.DateTimeFormatter.BASIC_ISO_DATE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.parquet.hadoop.ParquetOutputFormat;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.parquet.ParquetWriteSupport;

/**
 * Seeded facts, one file an hour, from Spark's own Parquet writer with its default settings.
 *
 * @param stride only every so manyth device appears
 * @param unknownEvery every so manyth key is in no dimension
 */
record GeneratedFacts(
    String name, int columns, Devices devices, int stride, int unknownEvery, List<AppDay> appDays)
    implements Facts {
  private static final LocalDate FIRST_DAY = LocalDate.of(2018, 3, 3);
  private static final int HOURS = 24;

  /** One app's rows of one day, which name {@code keys} devices from the {@code firstKey}th on. */
  record AppDay(int app, int dayNumber, int rows, int firstKey, int keys) {
    LocalDate day() {
      return FIRST_DAY.plusDays(dayNumber);
    }

    /** The busiest hour has three times the rows of the quietest. */
    int rowsBefore(int hour) {
      double angle = 2 * Math.PI * hour / HOURS;
      return (int) Math.round(rows * (angle - StrictMath.sin(angle) / 2) / (2 * Math.PI));
    }

    /** Evenly spaced rows go through all the keys; the others favour the first ones. */
    int keyOf(int row, SplittableRandom random) {
      int spacing = Math.max(1, rows / keys);
      double draw = random.nextDouble();
      return firstKey + (row % spacing == 0 ? row / spacing % keys : (int) (keys * draw * draw));
    }
  }

  @Override
  public List<String> days() {
    return appDays.stream().map(a -> BASIC_ISO_DATE.format(a.day())).distinct().sorted().toList();
  }

  @Override
  public void write(Path folder, Folders folders) {
    FactRows rows = new FactRows(columns);
    int[] order = devices.shuffled(stride);
    Configuration conf = new Configuration();
    ParquetWriteSupport.setSchema(rows.schema(), conf);
    conf.set("spark.sql.parquet.writeLegacyFormat", "false");
    conf.set("spark.sql.parquet.outputTimestampType", "INT96");
    conf.set("spark.sql.parquet.fieldId.write.enabled", "true");
    IntStream.range(0, appDays.size() * HOURS)
        .parallel()
        .forEach(
            file -> {
              AppDay appDay = appDays.get(file / HOURS);
              int hour = file % HOURS;
              try {
                writeHour(open(conf, folder, appDay, hour), rows, order, appDay, hour);
              } catch (IOException | InterruptedException e) {
                throw new UncheckedIOException(new IOException("Cannot write " + folder, e));
              }
            });
  }

  private void writeHour(
      RecordWriter<Void, InternalRow> writer, FactRows rows, int[] order, AppDay appDay, int hour)
      throws IOException, InterruptedException {
    SplittableRandom random =
        Devices.random(Objects.hash(name, appDay.dayNumber() * HOURS + hour), appDay.app());
    long start = (appDay.day().toEpochDay() * HOURS + hour) * 3_600_000;
    int end = appDay.rowsBefore(hour + 1);
    for (int row = appDay.rowsBefore(hour); row < end; row++) {
      int key = appDay.keyOf(row, random);
      int device = order[key];
      boolean unknown = (key + 1) % unknownEvery == 0;
      String text = unknown ? devices.unknownKey(device) : devices.key(device);
      writer.write(null, rows.row(device, text, start + random.nextInt(3_600_000), random));
    }
    writer.close(null);
  }

  private static RecordWriter<Void, InternalRow> open(
      Configuration conf, Path folder, AppDay appDay, int hour)
      throws IOException, InterruptedException {
    String day = BASIC_ISO_DATE.format(appDay.day());
    Path file =
        folder.resolve(
            String.format(
                Locale.ROOT,
                "app_id=%d/day=%s/hour=%02d/part-00000-%s.snappy.parquet",
                appDay.app(),
                day,
                hour,
                day));
    return new ParquetOutputFormat<>(new ParquetWriteSupport())
        .getRecordWriter(
            conf, new org.apache.hadoop.fs.Path(file.toUri()), CompressionCodecName.SNAPPY);
  }
}
