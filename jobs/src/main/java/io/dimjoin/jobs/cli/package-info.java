/**
 * The command line: one class for each command. Start at {@link io.dimjoin.jobs.cli.Main}.
 *
 * <p>It parses arguments, calls {@code JobAction} or {@code JobInspector}, prints results and sets
 * the exit code. No other package depends on it.
 */
package io.dimjoin.jobs.cli;
