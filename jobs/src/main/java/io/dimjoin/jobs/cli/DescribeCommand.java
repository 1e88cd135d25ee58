package io.dimjoin.jobs.cli;

import com.typesafe.config.ConfigUtil;
import io.dimjoin.DimjoinException;
import io.dimjoin.TextFormat;
import io.dimjoin.internal.hbase.TableSample;
import io.dimjoin.jobs.config.JobFile;
import io.dimjoin.jobs.config.ShippedFiles;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "describe",
    description = "Samples an HBase table, and prints a dimensions block to start from.",
    footer = {
      "  dimjoin describe app_uuid_info --quorum zk1:2181 > device.conf",
      "  dimjoin describe app_uuid_info --job conf/site.conf --set hbase.max-rows-per-second=200"
    })
final class DescribeCommand implements Runnable {
  private static final int MOST_ROWS = 100_000;

  @Spec CommandSpec spec = CommandSpec.create();

  @Parameters(index = "0", paramLabel = "TABLE", description = "As name or namespace:name.")
  String table = "";

  @Option(
      names = "--quorum",
      paramLabel = "HOSTS",
      description = "ZooKeeper, such as zk1:2181. Default: from --job or hbase-site.xml.")
  @Nullable String quorum;

  @Option(
      names = "--job",
      paramLabel = "FILE",
      description = "Uses the hbase block of this job file or included file.")
  @Nullable String file;

  @Option(
      names = "--set",
      paramLabel = "PATH=VALUE",
      description = "Overrides a setting of the hbase block.")
  List<String> sets = new ArrayList<>();

  @Option(names = "--rows", paramLabel = "N", description = "The sample's size. Default: 1000.")
  int rows = 1_000;

  @Option(names = "--charset", paramLabel = "NAME", description = "Of text. Default: UTF-8.")
  String charset = "UTF-8";

  @Override
  public void run() {
    if (rows < 1 || rows > MOST_ROWS) {
      throw DimjoinException.invalid("--rows is %d. Give 1 to %d.".formatted(rows, MOST_ROWS));
    }
    TextFormat text = TextFormat.standard(ZoneOffset.UTC).withCharset(TextFormat.charset(charset));
    if (quorum != null) {
      sets.add("hbase.quorum=" + ConfigUtil.quoteString(quorum));
    }
    StandaloneLogin.ifAsked();
    JobFile.HBaseBlock hbase = JobFile.readHBase(file, sets);
    Configuration hadoop = SparkHadoopUtil.get().newConfiguration(new SparkConf());
    ShippedFiles.addHBaseSite(hadoop);
    TableSample sample;
    try {
      sample = TableSample.read(hbase.settings(), hadoop, table, rows);
    } catch (DimjoinException e) {
      throw hbase.secrets().mask(e);
    }
    if (sample.rows().isEmpty()) {
      throw DimjoinException.inputMissing(
          "Table '%s' has no rows that this user can see. Describe it once it is filled."
              .formatted(table));
    }
    new TableDescription(table, sample, text).lines().forEach(spec.commandLine().getOut()::println);
  }
}
