package io.dimjoin.jobs.enrich;

import static org.apache.spark.sql.functions.col;
import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.DuckDb;
import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** New York's flights of 2013 joined to their planes, against figures counted without Spark. */
@Tag("corpus")
class FlightsCorpusTest {
  private static String planes;

  @BeforeAll
  static void loadPlanes() throws IOException {
    planes =
        TextRows.table(
            Files.readAllLines(Shared.corpus().resolve("flights/planes.csv")).stream()
                .skip(1)
                .map(line -> line.split(","))
                .map(f -> f[0] + " seats=" + f[6] + (f[1].equals("NA") ? "" : " year=" + f[1]))
                .toList());
  }

  private static Dataset<Row> flights(String app) {
    return Shared.spark()
        .read()
        .option("header", true)
        .option("nullValue", "NA")
        .csv(Shared.corpus().resolve("flights/flights.csv.gz").toString())
        .selectExpr(
            "tailnum",
            "int(flight)",
            "dest",
            "carrier",
            app + " as app_id",
            "concat(year, lpad(month, 2, '0'), lpad(day, 2, '0')) as day",
            "lpad(hour, 2, '0') as hour");
  }

  private static Sandbox sandbox(Dataset<Row> flights, String... partitions) {
    Sandbox box = new Sandbox();
    flights.write().partitionBy(partitions).parquet(box.facts.toString());
    box.job(
        """
        fact.partition-by = %s
        dimensions.planes {
          table = %s
          columns { seats { cell = "v:seats", type = int }, built { cell = "v:year", type = int } }
        }
        joins = [{ dimension = planes, key = tailnum, select = [seats, built] }]
        """
            .formatted(List.of(partitions), planes));
    return box;
  }

  /** Flights, no key, matched, missed, distinct keys, seats, and matched planes with no year. */
  private static void assertFigures(Sandbox box, JobRun run, String figures) {
    assertThat(
            box.rows(
                "count(*)",
                "count_if(tailnum is null)",
                "count(seats)",
                "count_if(tailnum is not null and seats is null)",
                "count(distinct tailnum)",
                "sum(seats)",
                "count_if(seats is not null and built is null)"))
        .containsExactly(figures);
    assertThat(figures)
        .startsWith(
            "%s|%s|%s|%s|"
                .formatted(
                    run.report().get("rowsWritten"),
                    run.join(0).get("noKey"),
                    run.join(0).get("matched"),
                    run.join(0).get("missed")));
  }

  @Test
  void theFirstWeekByAirportDayAndHour() {
    Sandbox box = sandbox(flights("origin").where("day <= '20130108'"), "app_id", "day", "hour");

    JobRun run = box.dimjoin("backfill", "--from=2013-01-01", "--to=2013-01-07").exits(0);

    assertFigures(box, run, "6099|8|5112|979|2048|708828|88");
    assertThat(run.writers()).containsExactly("splice");
    assertThat(box.output.resolve("app_id=EWR/day=20130101/hour=__HIVE_DEFAULT_PARTITION__"))
        .isDirectory();
  }

  @Test
  void planesFromHBaseAndAirlinesFromTheirFileGiveDuckDbsRows() throws SQLException {
    Path data = Shared.corpus().resolve("flights");
    Sandbox box = sandbox(flights("origin").where("day < '20130201'"), "app_id", "day");
    box.job(
        """
        dimensions {
          planes { table = %s, columns.seats { cell = "v:seats", type = int } }
          airline { path = "%s/airlines.csv", format = csv, key = carrier }
        }
        joins = [
          { dimension = planes, key = tailnum, select = [seats] }
          { dimension = airline, key = carrier, select = ["*"] }
        ]
        """
            .formatted(planes, data));

    box.dimjoin("backfill", "--from=20130101", "--to=20130131").exits(0);

    assertThat(box.rows("int(substr(day, 7))", "flight", "tailnum", "seats", "name"))
        .hasSize(27_004)
        .isEqualTo(
            DuckDb.lines(
                """
                select day, flight, tailnum, seats, name
                from read_csv('%s/flights.csv.gz', nullstr = 'NA')
                left join '%1$s/planes.csv' using (tailnum)
                left join '%1$s/airlines.csv' using (carrier) where month = 1
                """
                    .formatted(data)));
  }

  /** Carriers match from 4% to 100%, and the loss checks refuse none of their days. */
  @Test
  void theWholeYearByCarrierAndDay() {
    Sandbox box = sandbox(flights("carrier").repartition(2, col("day")), "app_id", "day");

    JobRun run = box.dimjoin("backfill", "--from=20130101", "--to=20131231").exits(0);

    assertFigures(box, run, "336776|2512|284170|50094|4043|38851317|5306");
    assertThat(run.states())
        .hasSize((int) flights("carrier").select("app_id", "day").distinct().count());
  }
}
