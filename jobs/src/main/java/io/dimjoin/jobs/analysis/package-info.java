/**
 * Resolves the names and types in a job's SQL. Start at {@link io.dimjoin.jobs.analysis.Analyzer}.
 *
 * <p>Names are resolved on Spark's parse tree, without Catalyst, which takes seconds to load: so
 * {@code dimjoin check} answers in about a second. Types come from Spark's analyzer. This package
 * reads no table or file of data, and starts no Spark job.
 */
package io.dimjoin.jobs.analysis;
