package io.dimjoin.jobs.cases;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.dimjoin.jobs.local.LocalJvm.LocalSite;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.Writer;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.lang3.exception.ExceptionUtils;

/**
 * Runs in the JVM that a {@link CaseTester} starts. Reads case files' paths, and prints verdicts.
 */
final class CaseServer {
  /** A JVM's agents and a job's SQL can print lines too. */
  private static final String MARK = "dimjoin verdict: ";

  private static final ObjectMapper JSON = new ObjectMapper();

  private CaseServer() {}

  static Verdict ask(Path caseFile, Writer requests, BufferedReader replies) throws IOException {
    requests.write(JSON.writeValueAsString(caseFile.toString()) + "\n");
    requests.flush();
    for (String line = replies.readLine(); line != null; line = replies.readLine()) {
      if (line.startsWith(MARK)) {
        return new Verdict(List.of(JSON.readValue(line.substring(MARK.length()), String[].class)));
      }
    }
    throw new EOFException("their JVM has ended");
  }

  public static void main(String[] args) {
    LocalSite.run(CaseServer::serve);
  }

  private static int serve(LocalSite site) throws IOException {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    PrintStream replies = new PrintStream(System.out, true, UTF_8);
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      List<String> problems;
      try {
        problems = CaseRunner.run(site, CaseFile.read(Path.of(JSON.readValue(line, String.class))));
      } catch (Exception e) {
        problems =
            ("The case could not be run: " + ExceptionUtils.getStackTrace(e)).lines().toList();
      }
      replies.println("\n" + MARK + JSON.writeValueAsString(problems));
    }
    return 0;
  }
}
