package io.dimjoin.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.dimjoin.testing.JobRun;
import io.dimjoin.testing.Sandbox;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.SparkLine;
import io.dimjoin.testing.Submitted;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The built jar against an HBase that wants Kerberos, as a user who may only read one table. */
@Tag("platforms")
class KerberosIT {
  private static final SecuredHBase HBASE = new SecuredHBase();
  private static final Path FOLDER = Shared.folder("kerberos");
  private static final Path JOB = FOLDER.resolve("enrich.conf");

  /** Has {@code core-site.xml} and {@code hbase-site.xml}. */
  private static final Path SITE = Shared.folder("site");

  private final String output = Shared.folder("output").resolve("table").toString();

  @BeforeAll
  static void start() throws Exception {
    HBASE.start();
    Events.write(FOLDER.resolve("facts").toString());
    Files.writeString(JOB, Events.JOB.formatted(FOLDER.resolve("facts"), "users.conf"));
    Files.writeString(FOLDER.resolve("users.conf"), Events.DIMENSION.formatted("users"));
    Events.site(SITE.resolve("core-site.xml"), SecuredHBase.CORE_SITE);
    Events.site(SITE.resolve("hbase-site.xml"), HBASE.hbaseSite());
  }

  @AfterAll
  static void stop() {
    HBASE.close();
  }

  @Test
  void executorsReadOnTokensUnderSpark3() throws Exception {
    try (Standalone cluster = Standalone.start(SparkLine.SPARK_3)) {
      long before = HBASE.tokenConnections();

      cluster.submit(as(SecuredHBase.READER, SITE), run()).await().exits(0);

      assertReadOnTokens(cluster, before);
      JobRun stranger = cluster.submit(as("stranger@DIMJOIN.TEST", SITE), run()).await().exits(2);
      assertThat(stranger.err()).contains("did not log in 'stranger@DIMJOIN.TEST'", "klist -k");
    }
  }

  /** At first only the job file names HBase, so that Spark itself could obtain no token. */
  @Test
  void executorsReadOnTokensUnderSpark4InBothModes() throws Exception {
    Path hadoopOnly = Shared.folder("site");
    Events.site(hadoopOnly.resolve("core-site.xml"), SecuredHBase.CORE_SITE);
    try (Standalone cluster = Standalone.start(SparkLine.SPARK_4)) {
      long before = HBASE.tokenConnections();

      cluster
          .submit(
              as(SecuredHBase.READER, hadoopOnly), run("--set=hbase.properties=" + properties()))
          .await()
          .exits(0);

      assertReadOnTokens(cluster, before);
      List<String> options = as(SecuredHBase.READER, SITE);
      options.addAll(
          List.of("--driver-java-options", Standalone.DRIVER_JVM + " " + HBASE.krb5Option));
      before = HBASE.tokenConnections();
      cluster.inClusterMode(options, run()).exits(0);
      assertReadOnTokens(cluster, before);
    }
  }

  private void assertReadOnTokens(Standalone cluster, long connectionsBefore) throws IOException {
    Events.assertEnriched(output, 1);
    // They have no keytab, and do not even know where the KDC is.
    long readers =
        cluster.executorLogs().stream()
            .filter(log -> log.contains("connectString=" + HBASE.quorum()))
            .count();
    assertThat(readers).isPositive();
    assertThat(HBASE.tokenConnections() - connectionsBefore).isGreaterThanOrEqualTo(readers);
  }

  @Test
  void sparksOwnTokenServesAndGivesNoMoreThanTheUsersPermissions() throws Exception {
    List<String> options = as(SecuredHBase.READER, SITE);
    options.addAll(List.of("--class", TokenOnlyDriver.class.getName()));
    options.addAll(List.of("--jars", Submitted.jarWith(TokenOnlyDriver.class).toString()));

    JobRun run =
        submitLocally(
            options,
            String.join("\t", run()),
            String.join("\t", run("--set=dimensions.users.table=secrets")));

    assertThat(run.exits(0).out())
        .containsSubsequence("exit 0", "does not let this user read table 'secrets'", "exit 2");
    Events.assertEnriched(output, 1);
  }

  /** Exit code 2 shows that it did not wait for the timeout, which ends with 4. */
  @Test
  void saysThatThereAreNoCredentials() throws Exception {
    JobRun run = submitLocally(site(SITE), run()).exits(2);

    assertThat(run.err())
        .contains(HBASE.quorum() + " needs Kerberos", "no ticket", "--principal and --keytab");
  }

  @Test
  void saysWhichSettingsAreMissing() {
    Sandbox box = new Sandbox();
    box.job("include \"%s\"\nvars.output = \"%s\"".formatted(JOB, output));
    String quorum = "--set=hbase.quorum=" + HBASE.quorum();

    assertThat(box.dimjoin("run", "--day=20180303", quorum).exits(2).err())
        .contains("needs Kerberos", "hbase-site.xml");
    String secured = "--set=hbase.properties=" + properties();
    assertThat(box.dimjoin("run", "--day=20180303", quorum, secured).exits(2).err())
        .contains("needs Kerberos", "hadoop.security.authentication");
  }

  private static String properties() {
    return HBASE.hbaseSite().entrySet().stream()
        .map(setting -> "\"%s\" = \"%s\"".formatted(setting.getKey(), setting.getValue()))
        .collect(Collectors.joining(", ", "{", "}"));
  }

  private static List<String> site(Path folder) {
    return new ArrayList<>(
        List.of(
            "--driver-class-path", folder.toString(), "--driver-java-options", HBASE.krb5Option));
  }

  private static List<String> as(String principal, Path site) {
    List<String> options = site(site);
    options.addAll(List.of("--principal", principal, "--keytab", HBASE.keytab.toString()));
    return options;
  }

  private String[] run(String... more) {
    List<String> arguments = new ArrayList<>(List.of("run", JOB.toString(), "--day=20180303"));
    arguments.add("--set=vars.output=" + output);
    arguments.addAll(List.of(more));
    return arguments.toArray(String[]::new);
  }

  private static JobRun submitLocally(List<String> options, String... arguments) throws Exception {
    options.addAll(List.of("--master", "local[2]", "--conf", "spark.ui.enabled=false"));
    return new SparkHome(SparkLine.SPARK_3)
        .start("submit", Map.of(), SparkHome.submit(options, arguments))
        .await();
  }
}
