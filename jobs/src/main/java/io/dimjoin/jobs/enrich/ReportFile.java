package io.dimjoin.jobs.enrich;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.Report;
import io.dimjoin.jobs.config.Job;
import io.dimjoin.jobs.output.OutputTable;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.regex.Pattern;
import org.apache.commons.io.FileUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;

/**
 * The file that {@code --report} names. Only a report or an empty file is ever replaced. An earlier
 * report is deleted at the start, so that nobody mistakes it for the report of a run that is
 * killed. A path with no scheme is local.
 */
final class ReportFile {
  private static final Pattern REPORT_START =
      Pattern.compile(
          "\\s*\\{\\s*\"version\"\\s*:\\s*\\d+\\s*,\\s*\"runId\"\\s*:\\s*\"[^\"]*\"\\s*,\\s*\"job\"");
  private static final int START_BYTES = 256;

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

  /** Does not delete links and devices, such as {@code /dev/stdout}. */
  void clearIfLocal() {
    File file = new File(path.toUri().getPath());
    if (!isLocal() || !file.isFile() || isStream(file)) {
      return;
    }
    try (InputStream in = Files.newInputStream(file.toPath())) {
      requireReport(in);
    } catch (IOException e) {
      throw DimjoinException.invalid("--report %s cannot be read: %s".formatted(path, e));
    }
    if (!Files.isSymbolicLink(file.toPath()) && file.length() > 0) {
      // A file that cannot be deleted may still be writable. If not, the write reports it.
      FileUtils.deleteQuietly(file);
    }
  }

  /** Standard output counts as a file if the shell has redirected it to one. */
  private static boolean isStream(File file) {
    return file.getPath().matches("/dev/(stdout|stderr|fd/\\d+)");
  }

  /** Needs Spark's settings, since Hadoop caches a file system with the first that it gets. */
  void clearIfRemote(Configuration hadoop) {
    try {
      FileSystem fs = path.getFileSystem(hadoop);
      if (!isLocal() && holdsReport(fs)) {
        fs.delete(path, /* recursive= */ false);
      }
    } catch (IOException e) {
      throw DimjoinException.unavailable(
          "--report %s cannot be reached: %s".formatted(path, e.getMessage()), e);
    }
  }

  /** Readers of a table would read the report as one of its data files. */
  void checkApartFrom(Job job, Configuration hadoop) {
    for (String table : job.paths()) {
      String root = qualified(new Path(table), hadoop) + "/";
      String file = qualified(path, hadoop);
      // Spark and Hive skip names that start with _ or a dot.
      if (file.startsWith(root) && !file.substring(root.length()).matches("(.*/)?[_.].*")) {
        throw DimjoinException.invalid(
            "--report %s is inside the table %s. Choose another folder.".formatted(path, root));
      }
    }
  }

  private static String qualified(Path path, Configuration hadoop) {
    try {
      return path.getFileSystem(hadoop).makeQualified(path).toString();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void write(Report report) throws IOException {
    Configuration hadoop = SparkHadoopUtil.get().newConfiguration(new SparkConf());
    FileSystem fs = OutputTable.fileSystem(path, hadoop);
    if (!isLocal()) {
      // The run may have ended before clearIfRemote.
      holdsReport(fs);
    }
    try (OutputStream out = fs.create(path, true)) {
      out.write(report.toJson().getBytes(UTF_8));
    }
  }

  /** False if there is no file, and throws if there is a file of another kind. */
  private boolean holdsReport(FileSystem fs) throws IOException {
    try (InputStream in = fs.open(path)) {
      requireReport(in);
      return true;
    } catch (FileNotFoundException e) {
      return false;
    }
  }

  private void requireReport(InputStream in) throws IOException {
    String start = new String(in.readNBytes(START_BYTES), UTF_8);
    if (!start.isEmpty() && !REPORT_START.matcher(start).lookingAt()) {
      throw DimjoinException.invalid(
          "--report %s is a file that is not a report, and is left as it is. Choose another name."
              .formatted(path));
    }
  }
}
