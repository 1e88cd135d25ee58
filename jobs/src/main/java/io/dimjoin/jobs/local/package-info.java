/**
 * Starts HBase and Spark in a separate JVM, for the demo and for users' case files. It writes only
 * to a temporary folder, and reads no settings of a cluster.
 */
package io.dimjoin.jobs.local;
