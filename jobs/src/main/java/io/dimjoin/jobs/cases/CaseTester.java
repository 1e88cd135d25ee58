package io.dimjoin.jobs.cases;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.dimjoin.DimjoinException;
import io.dimjoin.jobs.local.LocalJvm;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs job files on case files, from any test framework.
 *
 * <p>The first case starts a real HBase and a Spark session in a JVM of their own, which later
 * cases share, so keep one tester for all of them. That JVM ends with {@link #close} or with this
 * one. It sees none of this JVM's site files, system properties or Spark sessions. Thread-safe:
 * cases run one at a time.
 */
public final class CaseTester implements AutoCloseable {
  private static final String SUFFIX = ".case.conf";

  private @Nullable LocalJvm jvm;

  /** Starts nothing yet. */
  public CaseTester() {}

  /**
   * The files named {@code *.case.conf} under a folder, in order.
   *
   * @throws DimjoinException if there are none, so that no test passes without a case
   */
  public static List<Path> casesIn(Path folder) {
    List<Path> cases;
    try (Stream<Path> files =
        Files.walk(folder.resolve(".")).map(folder.resolve(".")::relativize)) {
      cases =
          files
              .filter(file -> file.toString().endsWith(SUFFIX))
              // Editors and macOS leave hidden files of the same name.
              .filter(file -> !file.getFileName().toString().startsWith("."))
              .map(folder::resolve)
              .sorted()
              .toList();
    } catch (IOException | UncheckedIOException e) {
      throw DimjoinException.invalid("Cannot list %s: %s".formatted(folder, e));
    }
    if (cases.isEmpty()) {
      throw DimjoinException.invalid("%s holds no file named *%s.".formatted(folder, SUFFIX));
    }
    return cases;
  }

  /**
   * Runs a case as a test.
   *
   * @throws AssertionError with the differences, if the case fails
   * @throws DimjoinException if the case file or its job file is wrong
   */
  public void check(Path caseFile) {
    Verdict verdict = run(caseFile);
    if (!verdict.passed()) {
      throw new AssertionError(caseFile + " failed:\n" + String.join("\n", verdict.problems()));
    }
  }

  /**
   * Runs a case and tells how it came out.
   *
   * @throws DimjoinException if the case file or its job file is wrong
   */
  public synchronized Verdict run(Path caseFile) {
    CaseFile.read(caseFile);
    try {
      if (jvm == null) {
        jvm = LocalJvm.start(CaseServer.class, Redirect.PIPE, Redirect.PIPE);
      }
      Process server = jvm.process();
      return CaseServer.ask(caseFile, server.outputWriter(UTF_8), server.inputReader(UTF_8));
    } catch (IOException e) {
      close();
      throw DimjoinException.unavailable(
          "The local HBase and Spark failed on %s: %s. Set DIMJOIN_LOG to a file for their logs."
              .formatted(caseFile, e.getMessage()),
          e);
    }
  }

  /** Stops HBase and Spark and deletes their files. A later case starts them again. */
  @Override
  public synchronized void close() {
    if (jvm != null) {
      jvm.close();
      jvm = null;
    }
  }

  /** Throws with the mistakes in all these files. Starts no server. */
  public static void checkAll(List<Path> cases) {
    List<String> mistakes = new ArrayList<>();
    for (Path file : cases) {
      try {
        CaseFile.read(file);
      } catch (DimjoinException e) {
        mistakes.add(e.getMessage());
      }
    }
    if (!mistakes.isEmpty()) {
      throw DimjoinException.invalid(String.join("\n", mistakes));
    }
  }
}
