/**
 * Iceberg tables as dimjoin sees them: their types, partitions, files and history. It reads tables
 * and changes none. Iceberg's runtime is the user's own jar, so only classes whose names start with
 * {@code Iceberg} may use it, and a job without such a table loads none of them.
 */
package io.dimjoin.jobs.iceberg;
