/** Names the ways in which HBase is read, for a load's statistics. It touches nothing. */
package io.dimjoin.hbase;
