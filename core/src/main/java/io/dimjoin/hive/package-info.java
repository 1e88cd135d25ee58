/**
 * Takes a dimension's definition from a Hive table over HBase. It reads the metastore, and never
 * HBase.
 */
package io.dimjoin.hive;
