package io.dimjoin.jobs.cli;

import io.dimjoin.DimjoinException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.apache.spark.util.Utils;

/**
 * Acts on {@code --principal} and {@code --keytab} under a standalone master, the only one for
 * which {@code spark-submit} passes them on without logging in.
 */
final class StandaloneLogin {
  private StandaloneLogin() {}

  static void ifAsked() {
    String principal = System.getProperty("spark.kerberos.principal");
    String keytab = System.getProperty("spark.kerberos.keytab");
    if (principal == null
        || keytab == null
        || !System.getProperty("spark.master", "").startsWith("spark://")) {
      return;
    }
    Path file = Path.of(Utils.resolveURI(keytab).getPath());
    if (!Files.isReadable(file)) {
      throw DimjoinException.invalid(
          "The keytab %s cannot be read. It must be on the machine that runs the driver."
              .formatted(file));
    }
    UserGroupInformation.setConfiguration(SparkHadoopUtil.get().newConfiguration(new SparkConf()));
    try {
      UserGroupInformation.loginUserFromKeytab(principal, file.toString());
    } catch (IOException e) {
      Throwable cause = ExceptionUtils.getRootCause(e);
      String failed = "Kerberos did not log in '%s' with the keytab %s".formatted(principal, file);
      throw cause instanceof IOException && !cause.equals(e)
          ? DimjoinException.unavailable(
              "%s: the KDC cannot be reached (%s).".formatted(failed, cause.getMessage()), e)
          : DimjoinException.invalid(
              "%s (%s). Check with klist -k that the keytab holds this principal."
                  .formatted(failed, String.valueOf(cause.getMessage()).strip()));
    }
  }
}
