package io.dimjoin.internal.hbase;

import io.dimjoin.DimjoinException;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.AuthUtil;
import org.apache.hadoop.hbase.security.User;
import org.apache.hadoop.hbase.security.token.AuthenticationTokenIdentifier;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.spark.SparkEnv;

/** Chooses the user as whom this JVM connects to HBase. */
final class HBaseLogin {
  private HBaseLogin() {}

  /** Refuses a user without credentials: the client would keep trying until the timeout. */
  static User to(HBaseClientConfig cluster, Configuration conf) throws IOException {
    User user = AuthUtil.loginClient(conf);
    if (User.isHBaseSecurityEnabled(conf) && !hasCredentials(user)) {
      throw DimjoinException.invalid(
          "%s needs Kerberos, and user '%s' has no ticket, keytab or token. %s"
              .formatted(cluster, user.getName(), advice()));
    }
    // Without Kerberos a user is only a name, and a task's thread may have another than the
    // driver's.
    return User.isHBaseSecurityEnabled(conf) || user.getName().equals(cluster.user())
        ? user
        : User.create(UserGroupInformation.createRemoteUser(cluster.user()));
  }

  static UserGroupInformation current() {
    try {
      return UserGroupInformation.getCurrentUser();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static boolean hasCredentials(User user) {
    UserGroupInformation proxied = user.getUGI().getRealUser();
    return user.getUGI().hasKerberosCredentials()
        || (proxied != null && proxied.hasKerberosCredentials())
        || user.getTokens().stream()
            .anyMatch(t -> t.getKind().equals(AuthenticationTokenIdentifier.AUTH_TOKEN_TYPE));
  }

  private static String advice() {
    SparkEnv spark = SparkEnv.get();
    if (spark != null && !spark.executorId().equals("driver")) {
      return "This is an executor, and HBase issued no token for it: its region servers need the TokenProvider coprocessor.";
    }
    return UserGroupInformation.isSecurityEnabled()
        ? "Submit with --principal and --keytab, or run kinit first."
        : "Hadoop logs in only where core-site.xml sets hadoop.security.authentication to kerberos: point HADOOP_CONF_DIR at it, and submit with --principal and --keytab.";
  }
}
