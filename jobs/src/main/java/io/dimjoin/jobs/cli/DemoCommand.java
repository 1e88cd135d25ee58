package io.dimjoin.jobs.cli;

import com.typesafe.config.ConfigUtil;
import io.dimjoin.jobs.local.DemoData;
import io.dimjoin.jobs.local.LocalHBase;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.IOUtils;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "demo",
    description =
        "Starts a local HBase, makes sample data, runs the job in conf/ and shows the result.")
final class DemoCommand implements Callable<Integer> {
  private static final String JOB = "app_hour.conf";
  private static final String SITE = "site.conf";

  @Spec CommandSpec spec = CommandSpec.create();

  @Option(
      names = "--wait",
      description = "Keeps HBase and the data up afterwards, to try other commands on.")
  boolean waits;

  @Override
  public Integer call() throws IOException {
    PrintWriter out = spec.commandLine().getOut();
    PrintWriter err = spec.commandLine().getErr();
    Path folder = Files.createTempDirectory("dimjoin-demo");
    err.println("Starting HBase and Spark on 127.0.0.1, with their files in " + folder);
    try (LocalHBase hbase = LocalHBase.start(folder.resolve("hbase"));
        SparkSession spark =
            SparkSession.builder()
                .master("local[2]")
                .config("spark.driver.host", "127.0.0.1")
                .config("spark.ui.enabled", "false")
                .getOrCreate()) {
      err.println("Making the facts ods_app_hour and the HBase table app_uuid_info");
      DemoData.make(spark, hbase, folder);
      String job = copyJob(folder, hbase).toString();
      out.printf("%n$ dimjoin run conf/%s --day %s%n", JOB, DemoData.DAY);
      int exitCode = Main.execute(out, err, "run", job, "--day", DemoData.DAY);
      if (exitCode == 0) {
        out.printf("%n%s", someRows(spark, folder.resolve("dw.db/app_hour_enriched")));
      }
      if (waits) {
        out.printf(
            "%nIn another terminal, try:%n  scripts/dimjoin check %s --day %s%nPress Enter to stop.%n",
            job, DemoData.DAY);
        System.in.read();
      }
      return exitCode;
    } finally {
      FileUtils.deleteQuietly(folder.toFile());
    }
  }

  /** The jar holds a copy of {@code conf/}, so that the demo needs nothing beside it. */
  private static Path copyJob(Path folder, LocalHBase hbase) throws IOException {
    for (String name : List.of(JOB, SITE)) {
      Files.write(
          folder.resolve(name),
          IOUtils.resourceToByteArray("dimjoin/conf/" + name, DemoCommand.class.getClassLoader()));
    }
    // Later settings win in HOCON.
    Files.writeString(
        folder.resolve(SITE),
        "hbase.quorum = %s\nvars.warehouse = %s\n"
            .formatted(
                ConfigUtil.quoteString(hbase.quorum()), ConfigUtil.quoteString("file:" + folder)),
        StandardOpenOption.APPEND);
    return folder.resolve(JOB);
  }

  private static String someRows(SparkSession spark, Path output) {
    return spark
        .read()
        .parquet("file:" + output)
        .orderBy("uuid")
        .select("tmp_id", "event", "int_20", "score", "city", "app_id", "day")
        .showString(10, 40, false);
  }
}
