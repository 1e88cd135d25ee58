package io.dimjoin.cluster;

import io.dimjoin.internal.hbase.LocalHBase;
import io.dimjoin.testing.Shared;
import io.dimjoin.testing.TextRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.security.access.AccessControlClient;
import org.apache.hadoop.hbase.security.access.AccessController;
import org.apache.hadoop.hbase.security.access.Permission;
import org.apache.hadoop.hbase.security.token.TokenProvider;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * A KDC, and an HBase that wants Kerberos and checks permissions, each in a JVM of its own, since a
 * Hadoop login is the whole JVM's. {@link #READER} may read the table {@code users} and no more.
 */
final class SecuredHBase implements AutoCloseable {
  static final String READER = "reader@DIMJOIN.TEST";
  static final Map<String, String> CORE_SITE = Map.of("hadoop.security.authentication", "kerberos");

  private static final String SERVER = "hbase/localhost@DIMJOIN.TEST";
  private static final Map<String, String> HBASE_SITE =
      Map.of(
          "hbase.security.authentication",
          "kerberos",
          "hbase.rpc.protection",
          "privacy",
          "hbase.master.kerberos.principal",
          SERVER,
          "hbase.regionserver.kerberos.principal",
          SERVER);

  private final Path folder = Shared.folder("realm");
  final Path keytab = folder.resolve("all.keytab");
  final String krb5Option = "-Djava.security.krb5.conf=" + folder.resolve("krb5.conf");
  private final List<Child> children = new ArrayList<>();
  private Child server;
  private String quorum;

  /** Apart from construction, so that what has started can be closed if the rest fails. */
  void start() throws IOException, InterruptedException {
    Path kdc =
        Files.writeString(
            folder.resolve("kdc.properties"),
            "org.name=DIMJOIN\norg.domain=TEST\nkdc.bind.address=127.0.0.1\n");
    Child realm =
        java(
            "kdc",
            "org.apache.hadoop.minikdc.MiniKdc",
            folder,
            kdc,
            keytab,
            "hbase/localhost",
            "reader");
    realm.awaitText(realm.folder.resolve("out"), "created keytab");
    server = java("secured-hbase", krb5Option, SecuredHBase.class.getName(), keytab);
    quorum = server.awaitText(server.folder.resolve("out"), "quorum (\\S+)\\n").group(1);
  }

  private Child java(String name, Object... arguments) throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin/java").toString(),
                "@" + Shared.PROJECT.resolve("scripts/jvm.options").toAbsolutePath(),
                "-Xmx1g"));
    List.of(arguments).forEach(argument -> command.add(argument.toString()));
    Child child =
        new Child(name, Map.of("CLASSPATH", System.getProperty("java.class.path")), command);
    children.add(child);
    return child;
  }

  String quorum() {
    return quorum;
  }

  /** What a client needs. */
  Map<String, String> hbaseSite() {
    Map<String, String> site = new HashMap<>(HBASE_SITE);
    site.put("hbase.zookeeper.quorum", quorum);
    return site;
  }

  /** How many connections of the reader's the servers have accepted on a delegation token. */
  long tokenConnections() throws IOException {
    return Child.text(server.folder.resolve(Child.LOG))
        .lines()
        .filter(line -> line.contains("Auth successful for " + READER + " (auth:TOKEN)"))
        .count();
  }

  @Override
  public void close() {
    children.forEach(Child::close);
  }

  /** Serves until it is killed. */
  public static void main(String[] args) {
    try {
      System.out.println("quorum " + serve(args[0]).quorum());
    } catch (Throwable e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  private static LocalHBase serve(String keytab) throws Throwable {
    Configuration hadoop = new Configuration();
    CORE_SITE.forEach(hadoop::set);
    UserGroupInformation.setConfiguration(hadoop);
    UserGroupInformation.loginUserFromKeytab(SERVER, keytab);

    String access = AccessController.class.getName();
    Map<String, String> settings = new HashMap<>(HBASE_SITE);
    settings.putAll(CORE_SITE);
    settings.put("hbase.master.keytab.file", keytab);
    settings.put("hbase.regionserver.keytab.file", keytab);
    settings.put("hbase.security.authorization", "true");
    settings.put("hbase.coprocessor.master.classes", access);
    settings.put("hbase.coprocessor.regionserver.classes", access);
    settings.put("hbase.coprocessor.region.classes", TokenProvider.class.getName() + "," + access);
    LocalHBase hbase = LocalHBase.start(Path.of("hbase"), settings);

    for (String name : List.of("users", "secrets")) {
      hbase.createTable(name, "v");
      TextRows.put(hbase.connection(), name, Events.users());
    }
    AccessControlClient.grant(
        hbase.connection(),
        TableName.valueOf("users"),
        "reader",
        null,
        null,
        Permission.Action.READ);
    return hbase;
  }
}
