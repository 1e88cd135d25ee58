package io.dimjoin.internal.hbase;

import java.io.IOException;
import java.io.Serializable;
import java.util.Optional;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.exceptions.UnknownProtocolException;
import org.apache.hadoop.hbase.security.User;
import org.apache.hadoop.hbase.security.token.AuthenticationTokenIdentifier;
import org.apache.hadoop.hbase.security.token.TokenUtil;
import org.apache.hadoop.hbase.util.Writables;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.jspecify.annotations.Nullable;

/**
 * What lets executors read a secured HBase as the driver's user. Spark hands out such tokens
 * itself, but only on YARN and Kubernetes, and only for the HBase that it knew of when it started.
 *
 * @param secret the token, in Hadoop's text form
 */
record DelegationToken(String user, String secret) implements Serializable {

  /** Null if the cluster issues none, so that executors must have logins of their own. */
  static @Nullable DelegationToken obtain(Connection connection, User user) throws IOException {
    // One who holds a token connects with it, and on such a connection HBase issues no other.
    Optional<? extends Token<?>> held = heldBy(user, connection.getClusterId());
    try {
      Token<?> token = held.isPresent() ? held.get() : issue(connection);
      return new DelegationToken(user.getName(), token.encodeToUrlString());
    } catch (UnknownProtocolException e) {
      return null;
    }
  }

  private static Optional<? extends Token<?>> heldBy(User user, String clusterId) {
    return user.getTokens().stream()
        .filter(token -> token.getService().toString().equals(clusterId))
        .findFirst();
  }

  /** The other public ways add it to the login, which would go on using it once it has expired. */
  @SuppressWarnings("deprecation")
  private static Token<?> issue(Connection connection) throws IOException {
    return TokenUtil.obtainToken(connection);
  }

  private static String owner(Token<?> token) throws IOException {
    AuthenticationTokenIdentifier identifier = new AuthenticationTokenIdentifier();
    Writables.getWritable(token.getIdentifier(), identifier);
    return identifier.getUsername();
  }

  /**
   * This JVM's user if Spark gave it a token of the same user, which Spark also renews; else one
   * with ours.
   */
  User holder() throws IOException {
    Token<?> token = new Token<>();
    token.decodeFromUrlString(secret);
    User own = User.getCurrent();
    Optional<? extends Token<?>> held = heldBy(own, token.getService().toString());
    if (held.isPresent() && owner(held.get()).equals(owner(token))) {
      return own;
    }
    UserGroupInformation holder = UserGroupInformation.createRemoteUser(user);
    holder.addToken(token);
    return User.create(holder);
  }

  @Override
  public String toString() {
    return "HBase token of " + user;
  }
}
