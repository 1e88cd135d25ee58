package io.dimjoin.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.function.FailableRunnable;

/** Passes HTTP requests to S3Proxy. A test can count them, delay them and make them fail. */
public final class S3Relay implements AutoCloseable {
  private static final Pattern LENGTH = Pattern.compile("(?im)^Content-Length: *(\\d+)");
  private static final String EXPECT = "Expect: 100-continue\r\n";

  /** S3A does not try again after this answer, so the fault reaches its caller. */
  private static final String FAILURE =
      "HTTP/1.1 403 Injected\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

  public enum Verdict {
    PASS,
    FAIL,
    /** The server carries the request out, and the client gets a failure. */
    LOSE_REPLY
  }

  /** The text has the request's line, headers and body. */
  public record Request(String text) {
    public String method() {
      return StringUtils.substringBefore(text, " ");
    }

    /** S3A also writes and deletes the markers of empty directories, whose keys end in a slash. */
    public boolean changesFiles() {
      return text.startsWith("POST")
          ? Pattern.compile("[^/]</Key>").matcher(text).find()
          : Pattern.compile("(PUT|DELETE) \\S*[^/] ").matcher(text).lookingAt();
    }
  }

  private final ServerSocket socket = new ServerSocket(0, 200, InetAddress.getLoopbackAddress());
  private final int serverPort;
  private final Map<String, Function<Request, Verdict>> watchers = new ConcurrentHashMap<>();

  S3Relay(int serverPort) throws IOException {
    this.serverPort = serverPort;
    start(
        () -> {
          while (true) {
            Socket client = socket.accept();
            start(() -> serve(client));
          }
        });
  }

  int port() {
    return socket.getLocalPort();
  }

  /** Shows the watcher each request that has this text, such as the name of a test's folder. */
  public void watch(String text, Function<Request, Verdict> watcher) {
    watchers.put(text, watcher);
  }

  public void stopWatching(String text) {
    watchers.remove(text);
  }

  private void serve(Socket client) throws IOException {
    try (client;
        Socket server = new Socket(InetAddress.getLoopbackAddress(), serverPort)) {
      client.setTcpNoDelay(true);
      server.setTcpNoDelay(true);
      AtomicBoolean losesReply = new AtomicBoolean();
      start(() -> answer(server, client, losesReply));
      InputStream in = new BufferedInputStream(client.getInputStream());
      while (true) {
        Request request = read(in, client);
        Verdict verdict = Verdict.PASS;
        for (var watcher : watchers.entrySet()) {
          if (request.text().contains(watcher.getKey())) {
            verdict = watcher.getValue().apply(request);
          }
        }
        losesReply.set(verdict == Verdict.LOSE_REPLY);
        if (verdict == Verdict.FAIL) {
          send(client, FAILURE);
          return;
        }
        send(server, request.text());
      }
    }
  }

  private static Request read(InputStream in, Socket client) throws IOException {
    StringBuilder head = new StringBuilder();
    while (head.indexOf("\r\n\r\n", Math.max(0, head.length() - 4)) < 0) {
      int next = in.read();
      if (next < 0) {
        throw new EOFException();
      }
      head.append((char) next);
    }
    if (head.indexOf(EXPECT) >= 0) {
      send(client, "HTTP/1.1 100 Continue\r\n\r\n");
    }
    Matcher length = LENGTH.matcher(head);
    byte[] body = in.readNBytes(length.find() ? Integer.parseInt(length.group(1)) : 0);
    return new Request(head.toString().replace(EXPECT, "") + new String(body, ISO_8859_1));
  }

  private static void answer(Socket server, Socket client, AtomicBoolean losesReply)
      throws IOException {
    try (client) {
      byte[] buffer = new byte[1 << 14];
      for (int count; (count = server.getInputStream().read(buffer)) > 0; ) {
        if (losesReply.get()) {
          send(client, FAILURE);
          return;
        }
        client.getOutputStream().write(buffer, 0, count);
      }
    }
  }

  private static void send(Socket to, String text) throws IOException {
    to.getOutputStream().write(text.getBytes(ISO_8859_1));
  }

  private static void start(FailableRunnable<IOException> work) {
    Thread thread =
        new Thread(
            () -> {
              try {
                work.run();
              } catch (IOException closed) {
                // Either side may close its connection at any time.
              }
            });
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
