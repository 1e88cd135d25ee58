/**
 * {@link io.dimjoin.jobs.output.OutputTable} and its kinds, which publish units and keep their
 * records. Only this package changes an output or its metastore entry. {@code DirectoryTransaction}
 * has the order of a commit, and {@code SwapSession} the renames that make each step safe.
 */
package io.dimjoin.jobs.output;
