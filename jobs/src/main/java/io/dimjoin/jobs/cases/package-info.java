/**
 * The test kit for users: reads case files, runs their jobs on a local HBase and Spark, and
 * compares the rows.
 *
 * <p>It writes only to temporary folders, and never connects to a cluster that a job file names.
 */
package io.dimjoin.jobs.cases;
