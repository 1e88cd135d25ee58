/**
 * HBase tables in Spark SQL. {@code DimjoinSource} and {@code DimjoinCatalog} define a table,
 * {@code HBaseScan} reads key ranges, and {@code LookupRule} turns a join on the row key into a
 * load of its keys. It changes only query plans and a session's settings, and reads through {@code
 * HBaseSource}.
 */
package io.dimjoin.internal.sql;
