/**
 * Dimensions in any table that Spark can read: files, a catalog's table, or a query. It reaches
 * storage only through Spark, and never uses HBase.
 */
package io.dimjoin.internal.table;
