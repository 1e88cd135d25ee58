package io.dimjoin.cluster;

import io.dimjoin.jobs.cli.Main;
import java.io.PrintWriter;
import java.nio.charset.Charset;
import java.security.PrivilegedAction;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.security.HadoopDelegationTokenManager;

/**
 * Does what Spark does for a driver on YARN: has Spark's own token manager, which finds HBase's
 * classes by name, obtain tokens, and runs dimjoin as a user who has those and no ticket. Each
 * argument is a command line, with tabs between its words.
 */
public final class TokenOnlyDriver {
  private TokenOnlyDriver() {}

  public static void main(String[] commands) {
    Credentials tokens = new Credentials();
    new HadoopDelegationTokenManager(new SparkConf(), new Configuration(), null)
        .obtainDelegationTokens(tokens);
    UserGroupInformation user = UserGroupInformation.createRemoteUser("reader");
    user.addCredentials(tokens);
    PrintWriter out = new PrintWriter(System.out, true, Charset.defaultCharset());
    for (String command : commands) {
      PrivilegedAction<Integer> run = () -> Main.execute(out, out, command.split("\t"));
      out.println("exit " + user.doAs(run));
    }
  }
}
