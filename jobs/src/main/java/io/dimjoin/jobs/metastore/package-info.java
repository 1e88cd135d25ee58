/**
 * Hive tables and their partitions, for Hive facts and Hive output. It calls the metastore through
 * Spark's catalog, and never touches a data file.
 */
package io.dimjoin.jobs.metastore;
