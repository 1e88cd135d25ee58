/** Turns on dimjoin's SQL extensions in a Spark session. It changes only that session. */
package io.dimjoin.sql;
