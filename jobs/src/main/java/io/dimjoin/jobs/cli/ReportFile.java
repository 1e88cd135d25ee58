package io.dimjoin.jobs.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.publish.Output;
import io.dimjoin.jobs.report.Report;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;

/**
 * The file that {@code --report} names. An earlier run's report is cleared away at the start, or it
 * would pass for that of a run which is killed. A path with no scheme is local, as the job file's.
 */
final class ReportFile {
  private final Path path;

  ReportFile(String name) {
    try {
      Path typed = new Path(name);
      path = typed.toUri().getScheme() != null ? typed : new Path(new File(name).toURI());
    } catch (IllegalArgumentException e) {
      throw DimjoinException.invalid("--report '%s' is not a path.".formatted(name));
    }
  }

  private boolean isLocal() {
    return path.toUri().getScheme().equals("file");
  }

  /** Leaves links and devices, such as {@code /dev/stdout}. */
  void clearIfLocal() {
    File file = new File(path.toUri().getPath());
    if (isLocal() && Files.isRegularFile(file.toPath(), LinkOption.NOFOLLOW_LINKS)) {
      // One that cannot be deleted may still be overwritten, and the write says so if not.
      FileUtils.deleteQuietly(file);
    }
  }

  /** Waits for Spark's settings, since Hadoop keeps a file system with the first that it gets. */
  void clearIfRemote(Configuration hadoop) {
    if (isLocal()) {
      return;
    }
    try {
      FileSystem fs = path.getFileSystem(hadoop);
      if (fs.exists(path) && fs.getFileStatus(path).isFile()) {
        fs.delete(path, /* recursive= */ false);
      }
    } catch (IOException e) {
      throw DimjoinException.unavailable(
          "--report %s cannot be reached: %s".formatted(path, e.getMessage()), e);
    }
  }

  void write(Report report) throws IOException {
    Configuration hadoop = SparkHadoopUtil.get().newConfiguration(new SparkConf());
    try (OutputStream out = Output.fileSystem(path, hadoop).create(path, true)) {
      out.write(report.toJson().getBytes(UTF_8));
    }
  }
}
