/**
 * Dimensions in HBase tables and snapshots. Start at {@link io.dimjoin.internal.hbase.HBaseSource}:
 * its readers fetch cells, and {@code RowDecoder} decodes them. Only this package uses the HBase
 * client. It never writes to a user's table, and its only files are the temporary links of a
 * snapshot. {@code LocalHBase} starts an HBase for the demo and for tests.
 */
package io.dimjoin.internal.hbase;
