/**
 * Merges the schemas of many files into one {@link io.dimjoin.jobs.schema.TableSchema}, and says
 * which types can replace which. It works on Spark's types only, and reads and writes nothing.
 */
package io.dimjoin.jobs.schema;
