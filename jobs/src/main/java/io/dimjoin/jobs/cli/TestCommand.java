package io.dimjoin.jobs.cli;

import io.dimjoin.jobs.cases.CaseTester;
import io.dimjoin.jobs.cases.Verdict;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "test",
    description = "Runs job files on small cases, on a local HBase, and compares the rows.",
    footer = {"  dimjoin test conf/cases/app_hour.case.conf", "  dimjoin test conf"})
final class TestCommand implements Callable<Integer> {
  @Spec CommandSpec spec = CommandSpec.create();

  @Parameters(
      arity = "1..*",
      paramLabel = "CASE",
      description = "A case file, or a folder to search for *.case.conf.")
  List<Path> paths = new ArrayList<>();

  @Override
  public Integer call() {
    List<Path> cases =
        paths.stream()
            .flatMap(p -> Files.isDirectory(p) ? CaseTester.casesIn(p).stream() : Stream.of(p))
            .toList();
    CaseTester.checkAll(cases);
    PrintWriter out = spec.commandLine().getOut();
    spec.commandLine().getErr().println("Starting HBase and Spark on 127.0.0.1");
    int failed = 0;
    try (CaseTester tester = new CaseTester()) {
      for (Path file : cases) {
        long start = System.nanoTime();
        Verdict verdict = tester.run(file);
        double seconds = (System.nanoTime() - start) / 1e9;
        out.printf(
            Locale.ROOT, "%s %s (%.1f s)%n", verdict.passed() ? "ok  " : "FAIL", file, seconds);
        verdict.problems().forEach(line -> out.println("  " + line));
        failed += verdict.passed() ? 0 : 1;
      }
    }
    out.println((cases.size() - failed) + " passed, " + failed + " failed");
    return failed == 0 ? 0 : 1;
  }
}
