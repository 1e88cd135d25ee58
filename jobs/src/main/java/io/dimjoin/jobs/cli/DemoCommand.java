package io.dimjoin.jobs.cli;

import io.dimjoin.jobs.local.LocalJvm;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "demo",
    description =
        "Starts a local HBase, makes sample data, runs the job in conf/ and shows the result.",
    footer = {"  dimjoin demo", "  dimjoin demo --wait"})
final class DemoCommand implements Callable<Integer> {

  @Spec CommandSpec spec = CommandSpec.create();

  @Option(
      names = "--wait",
      description = "Keeps HBase and the data up afterwards, to try other commands on.")
  boolean waits;

  @Override
  public Integer call() throws IOException, InterruptedException {
    spec.commandLine().getErr().println("Starting HBase and Spark on 127.0.0.1");
    try (LocalJvm jvm =
        LocalJvm.start(Demo.class, Redirect.INHERIT, Redirect.INHERIT, String.valueOf(waits))) {
      return jvm.process().waitFor();
    }
  }
}
