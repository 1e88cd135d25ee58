/**
 * Reads a HOCON job file into a {@link io.dimjoin.jobs.config.Job}, and lists its mistakes with
 * their lines. Start at {@link io.dimjoin.jobs.config.JobFile}.
 *
 * <p>It reads job files, their includes and the environment. It needs no Spark session, HBase or
 * metastore, and leaves the meaning of SQL to {@code analysis}.
 */
package io.dimjoin.jobs.config;
